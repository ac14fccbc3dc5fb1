#include "cli/model_comparison.h"

#include "base/text.h"
#include "cli/model_loader.h"
#include "model/compare.h"
#include "model/differences.h"
#include "model/formats/model_file.h"
#include "model/minimize.h"

typedef struct compared_model {
    const char *path;
    const char *target_placeholder; /* stands for the target in a command, unless a report names it */
    gs_mealy *minimal;
    bool is_partial;
    gs_model_evidence evidence;
    gs_mealy *restricted; /* `minimal` over the shared inputs and outputs */
    gs_observed_words observed;
} compared_model;

static void clear_compared_model(compared_model *self) {
    gs_mealy_destroy(self->minimal);
    gs_mealy_destroy(self->restricted);
    gs_model_evidence_clear(&self->evidence);
    gs_observed_words_clear(&self->observed);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(compared_model, clear_compared_model)

static bool load_model(compared_model *self, gs_fault *fault) {
    g_autoptr(gs_mealy) model = gs_cli_load_partial_model(self->path, &self->evidence, fault);
    self->minimal = model ? gs_mealy_minimize(model) : nullptr;
    self->is_partial = model && !gs_mealy_is_complete(self->minimal);
    return model != nullptr;
}

/* Returns a copy of `machine` whose alphabet is restricted to `inputs`. */
static gs_mealy *restrict_inputs(const gs_mealy *machine, gs_names *inputs) {
    gs_mealy *result = gs_mealy_create(inputs, machine->output_names);
    result->kind = machine->kind;
    result->initial_output = machine->initial_output;
    g_autofree gs_symbol *original_inputs = g_new0(gs_symbol, result->input_count);
    for (gs_symbol input = 0; input < result->input_count; input++)
        original_inputs[input] = gs_names_find(machine->input_names, gs_names_get(inputs, input));
    for (; result->state_count < machine->state_count; result->state_count++)
        for (gs_symbol input = 0; input < result->input_count; input++)
            gs_push(result->edges, gs_mealy_get_edge(machine, result->state_count, original_inputs[input]));
    return result;
}

static bool restrict_to_shared_inputs(compared_model *left, compared_model *right, gs_fault *fault) {
    const gs_names *left_inputs = left->minimal->input_names, *right_inputs = right->minimal->input_names;
    gs_names *shared_inputs = gs_names_create();
    for (gs_symbol input = 0; input < left->minimal->input_count; input++)
        if (gs_names_find(right_inputs, gs_names_get(left_inputs, input)) != GS_ABSENT)
            gs_names_intern(shared_inputs, gs_names_get(left_inputs, input));
    left->restricted = restrict_inputs(left->minimal, shared_inputs);
    g_autoptr(gs_mealy) restricted_right = restrict_inputs(right->minimal, shared_inputs);
    right->restricted =
        gs_mealy_translate(restricted_right, shared_inputs, left->restricted->output_names, fault);
    gs_names_unref(shared_inputs);
    return left->restricted->input_count > 0 ||
           gs_fault_set(fault,
                        "the models have no input in common: the first has \"%s\", the second \"%s\"\n"
                        "  Inputs are matched by name.",
                        gs_names_get(left_inputs, 0), gs_names_get(right_inputs, 0));
}

static bool have_same_inputs(const compared_model *a, const compared_model *b) {
    return a->restricted->input_count == MAX(a->minimal->input_count, b->minimal->input_count);
}

/* A complete suite tells the target from every other machine within its bound. That settles a comparison with
 * an exact model, but not with another tested one: each run may have missed what the other found.
 * Nor with a partial one, to which a target beyond the bound may conform. */
static void collect_observed_words(compared_model *self, const compared_model *other) {
    gs_observed_words_init(&self->observed, self->minimal, &self->evidence, self->restricted->input_names);
    self->observed.has_all_words |=
        self->evidence.verdict == GS_MODEL_TESTED && gs_model_evidence_is_exact(&other->evidence) &&
        !other->is_partial && have_same_inputs(self, other) &&
        other->minimal->state_count <= self->minimal->state_count + self->evidence.extra_state_count;
}

/* Returns the declared inputs that only `self` has. Those that its run discovered go to discovered_names,
 * since the other run may not have tried them. A partial `other` leaves them unspecified, like any
 * transition. */
static json_t *list_exclusive_inputs(const compared_model *self, const compared_model *other,
                                     json_t *discovered_names) {
    const gs_names *other_inputs = other->minimal->input_names;
    bool is_learned =
        self->evidence.verdict != GS_MODEL_NO_VERDICT || other->evidence.verdict != GS_MODEL_NO_VERDICT;
    json_t *names = json_array();
    for (gs_symbol input = 0; input < self->minimal->input_count && !other->is_partial; input++) {
        const char *name = gs_names_get(self->minimal->input_names, input);
        if (gs_names_find(other_inputs, name) == GS_ABSENT)
            json_array_append_new(
                is_learned && gs_is_discovered_input_name(other_inputs, name) ? discovered_names : names,
                json_string(name));
    }
    return names;
}

/* For models that agree wherever both have a transition: do they also lack the same ones? */
static bool specify_same_words(const compared_model *left, const compared_model *right) {
    if (!left->is_partial && !right->is_partial)
        return true;
    g_autoptr(gs_mealy) a = gs_mealy_minimize(left->restricted);
    g_autoptr(gs_mealy) b = gs_mealy_minimize(right->restricted);
    return a->edges.count == b->edges.count &&
           memcmp(a->edges.at, b->edges.at, a->edges.count * sizeof *a->edges.at) == 0;
}

static json_t *serialize_symbols(const gs_names *names, const gs_symbol *symbols, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(gs_names_get(names, symbols[i])));
    return array;
}

static json_t *serialize_outputs(const gs_mealy *machine, const gs_word *word) {
    g_autofree gs_symbol *outputs = g_new(gs_symbol, word->count + 1);
    outputs[0] = machine->initial_output;
    gs_mealy_run_word(machine, 0, word->at, word->count, outputs);
    return serialize_symbols(machine->output_names, outputs, MAX(word->count, 1));
}

static json_t *serialize_difference(const gs_mealy *left, const gs_mealy *right, const gs_word *word) {
    return json_pack("{so so so}", "inputs", serialize_symbols(left->input_names, word->at, word->count),
                     "left", serialize_outputs(left, word), "right", serialize_outputs(right, word));
}

/* Returns the command that runs `word` on the model's target, or NULL if its run has done so. */
static json_t *format_deciding_command(const compared_model *self, const gs_word *word) {
    if (gs_observed_words_contain(&self->observed, self->restricted, word))
        return nullptr;
    json_auto_t *report = gs_model_file_load_report(self->path);
    const char *target = json_string_value(json_object_get(report, "target"));
    g_autoptr(GString) inputs = g_string_new(nullptr);
    bool has_leading_dash = false;
    for (size_t step = 0; step < word->count; step++) {
        const char *name = gs_names_get(self->restricted->input_names, word->at[step]);
        g_autofree char *argument = gs_text_quote_argument(name);
        g_string_append(g_string_append_c(inputs, ' '), argument);
        has_leading_dash |= *name == '-';
    }
    return json_sprintf("greystate run %s%s%s", target ? target : self->target_placeholder,
                        has_leading_dash ? " --" : "", inputs->str);
}

static json_t *list_established_differences(const compared_model *left, const compared_model *right,
                                            size_t max_word_count) {
    gs_words words = {};
    gs_mealy_find_observed_differences(left->restricted, &left->observed, right->restricted, &right->observed,
                                       max_word_count, &words);
    json_t *array = json_array();
    for (size_t i = 0; i < words.count; i++)
        json_array_append_new(array, serialize_difference(left->restricted, right->restricted, &words.at[i]));
    gs_words_free(&words);
    return array;
}

static json_t *list_unestablished_differences(const compared_model *left, const compared_model *right,
                                              size_t max_word_count, size_t established_count) {
    gs_words words = {};
    if (!left->observed.has_all_words || !right->observed.has_all_words)
        gs_mealy_find_differences(left->restricted, right->restricted, max_word_count, &words);
    json_t *array = json_array();
    for (size_t i = 0; i < words.count && established_count + json_array_size(array) < max_word_count; i++) {
        const gs_word *word = &words.at[i];
        json_auto_t *commands = json_pack("{so* so*}", "left_command", format_deciding_command(left, word),
                                          "right_command", format_deciding_command(right, word));
        if (json_object_size(commands) == 0)
            continue;
        json_t *difference = serialize_difference(left->restricted, right->restricted, word);
        json_object_update(difference, commands);
        json_array_append_new(array, difference);
    }
    gs_words_free(&words);
    return array;
}

json_t *gs_compare_model_files(const char *left_path, const char *right_path, size_t max_word_count,
                               gs_fault *fault) {
    g_auto(compared_model) left = {.path = left_path, .target_placeholder = "FIRST_TARGET"};
    g_auto(compared_model) right = {.path = right_path, .target_placeholder = "SECOND_TARGET"};
    if (!load_model(&left, fault) || !load_model(&right, fault) ||
        !restrict_to_shared_inputs(&left, &right, fault))
        return nullptr;
    collect_observed_words(&left, &right);
    collect_observed_words(&right, &left);
    json_t *established = list_established_differences(&left, &right, max_word_count);
    json_t *unestablished =
        list_unestablished_differences(&left, &right, max_word_count, json_array_size(established));
    bool is_equivalent = have_same_inputs(&left, &right) && json_array_size(established) == 0 &&
                         json_array_size(unestablished) == 0 && specify_same_words(&left, &right);
    json_t *discovered_names = json_array();
    json_t *only_left = list_exclusive_inputs(&left, &right, discovered_names);
    json_t *only_right = list_exclusive_inputs(&right, &left, discovered_names);
    return json_pack("{si sb so so so so so ss? ss? sb sb}", "format", 1, "equivalent", is_equivalent,
                     "only_left", only_left, "only_right", only_right, "differences", established,
                     "not_established", unestablished, "discovered_inputs", discovered_names, "left_verdict",
                     gs_model_verdict_get_name(left.evidence.verdict), "right_verdict",
                     gs_model_verdict_get_name(right.evidence.verdict), "left_partial", left.is_partial,
                     "right_partial", right.is_partial);
}
