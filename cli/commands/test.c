/* greystate test: runs the engine on a given model. The text output is generated from the JSON that
 * --json prints. */
#include "base/resources.h"
#include "base/text.h"
#include "cli/model_loader.h"
#include "cli/target_options.h"
#include "cli/terminal/format.h"
#include "cli/terminal/screen.h"
#include "cli/verdict_text.h"
#include "corpus_tools/encoding.h"
#include "engine/engine.h"
#include "oracle/conformance/partial_suite.h"
#include "oracle/conformance/suite_file.h"

#include <stdio.h>
#include <sys/stat.h>

enum { MAX_PRINTED_STEPS = 40 };

static const char *oracle_names, *schedule_name, *encoding_name, *suite_path;
static GPtrArray *corpus_paths;
static uint64_t horizon = 1, seed;
static double time_limit_seconds;
static bool is_black_box, use_json;

static const gs_option options[] = {
    {"oracles", "LIST", GS_OPTION_STRING, &oracle_names, .help = "the chain of oracles, in order"},
    {"schedule", "NAME", GS_OPTION_STRING, &schedule_name, .help = "how energy is shared among the states"},
    {"horizon", "N", GS_OPTION_COUNT, &horizon, .help = "extra states that the complete suite covers (1)"},
    {"time", "SECONDS", GS_OPTION_SECONDS, &time_limit_seconds, .help = "test for this long, ever deeper"},
    {"seed", "N", GS_OPTION_NUMBER, &seed, .help = "the seed of every random choice (0)"},
    {"corpus", "DIR", GS_OPTION_LIST, &corpus_paths,
     .help = "also run a corpus or recorded traces; repeatable"},
    {"encoding", "NAME", GS_OPTION_STRING, &encoding_name, .help = "how corpus files spell a word",
     .get_choice = gs_encoding_get_name},
    {"black-box", nullptr, GS_OPTION_FLAG, &is_black_box,
     .help = "reset and step only: no coverage or snapshots"},
    {"suite", "FILE", GS_OPTION_STRING, &suite_path,
     .help = "write the model's complete suite, one test a line"},
    {"json", nullptr, GS_OPTION_FLAG, &use_json, .help = "print the result as JSON"},
    {},
};

static bool is_same_file(const char *path, const char *other_path) {
    struct stat a;
    struct stat b;
    return path && other_path && stat(path, &a) == 0 && stat(other_path, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static json_t *serialize_difference(const gs_mealy *model, const gs_word *word, gs_symbol actual) {
    json_t *inputs = json_array();
    json_t *expected = json_array();
    gs_state state = 0;
    gs_symbol output = model->initial_output;
    for (size_t i = 0; i < MAX(word->count, 1); i++) {
        if (word->count) {
            state = gs_mealy_step(model, state, word->at[i], &output);
            json_array_append_new(inputs, json_string(gs_names_get(model->input_names, word->at[i])));
        }
        json_array_append_new(expected, json_string(gs_names_get(model->output_names, output)));
    }
    return json_pack("{so so ss}", "inputs", inputs, "expected", expected, "actual",
                     gs_names_get(model->output_names, actual));
}

static char *format_replay_command(const char *target_arguments, const json_t *inputs) {
    GString *command = g_string_new("greystate run ");
    g_string_append(command, target_arguments);
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        g_autofree char *argument = gs_text_quote_argument(json_string_value(json_array_get(inputs, i)));
        g_string_append_printf(command, " %s", argument);
    }
    return g_string_free(command, FALSE);
}

static json_t *serialize_result(const gs_result *result, const char *target_arguments) {
    static const char *const copied_keys[] = {"verdict",  "states",     "extra_states", "resets",
                                              "steps",    "stopped_by", "alphabet",     "assumptions",
                                              "findings", "notes",      "error"};
    json_t *json = json_pack("{si sI}", "format", 1, "tests", (json_int_t)result->test_count);
    for (size_t i = 0; i < G_N_ELEMENTS(copied_keys); i++)
        json_object_set(json, copied_keys[i], json_object_get(result->report, copied_keys[i]));
    if (result->verdict == GS_VERDICT_DIFFERS) {
        json_t *difference =
            serialize_difference(result->model, &result->counterexample, result->actual_output);
        g_autofree char *command =
            format_replay_command(target_arguments, json_object_get(difference, "inputs"));
        json_object_set_new(difference, "command", json_string(command));
        json_object_set_new(json, "difference", difference);
    }
    return json;
}

static void show_progress(void *screen, const json_t *report) {
    gs_screen_update(screen, report);
}

/* The engine's count of states has the sink of the completion. */
static void describe_specification(const gs_partial_specification *specification, json_t *result) {
    json_object_set_new(result, "partial", json_boolean(specification->is_partial));
    if (specification->is_partial)
        json_object_set_new(result, "states", json_integer(specification->machine->state_count));
}

/* An input that a learned model lacks is a change of the target, so only other models may leave one out. */
static json_t *test_conformance(gs_target_spec spec, gs_partial_specification *specification, bool is_learned,
                                gs_fault *fault) {
    g_auto(gs_identity) identity = {};
    if (!gs_identity_compute(&spec, &identity, fault))
        return nullptr;
    g_autofree char *target_arguments = gs_cli_format_target_arguments();
    gs_engine_config config = {
        .spec = spec,
        .command_arguments = target_arguments,
        .identity = identity,
        .specification = specification->completion,
        .partial_specification = is_learned ? nullptr : specification,
        .oracle_options = {oracle_names, schedule_name, (unsigned)horizon, seed},
        .corpus_paths = corpus_paths,
        .encoding = encoding_name,
        .skip_preflight_check = true,
        .time_limit_s = time_limit_seconds,
        .signal_count = gs_catch_interrupt_signals(),
        .job_count = 1,
        .memory_limit_bytes = gs_get_default_memory_limit(),
        .hooks = {.on_report = show_progress, .context = gs_screen_create(stderr)},
    };
    g_autoptr(gs_result) result = gs_engine_run_with_restart(&config);
    gs_screen_destroy(config.hooks.context);
    if (gs_fault_is_set(&result->fault)) {
        gs_fault_set(fault, "%s", result->fault.text);
        if (!use_json || !result->findings->distinct_count) /* findings are given even so */
            return nullptr;
    }
    json_t *json = serialize_result(result, target_arguments);
    describe_specification(specification, json);
    return json;
}

static char *format_symbol_name(const json_t *list, size_t index) {
    const char *name = json_string_value(json_array_get(list, index));
    return gs_text_make_printable(name ? name : "(at the start)");
}

static void print_difference(const json_t *difference) {
    const json_t *expected = json_object_get(difference, "expected");
    size_t step_count = json_array_size(expected);
    puts("The target does not conform to the model.");
    if (step_count > MAX_PRINTED_STEPS)
        printf("  (%zu earlier steps)\n", step_count - MAX_PRINTED_STEPS);
    for (size_t step = step_count - MIN(step_count, MAX_PRINTED_STEPS); step < step_count; step++) {
        g_autofree char *input = format_symbol_name(json_object_get(difference, "inputs"), step);
        g_autofree char *output = format_symbol_name(expected, step);
        g_autofree char *actual = gs_format_string_field(difference, "actual");
        if (step + 1 < step_count)
            printf("  %s / %s\n", input, output);
        else
            printf("  %s / %s   but the model says  %s\n", input, actual, output);
    }
    g_autofree char *command = gs_format_string_field(difference, "command");
    if (*command)
        printf("See it again:  %s\n", command);
}

static void print_claim(const json_t *result, const char *verdict) {
    g_autofree char *state_bound_text = gs_format_count_with_noun(
        gs_json_get_number(result, "states") + gs_json_get_number(result, "extra_states"), "state");
    bool is_partial = json_is_true(json_object_get(result, "partial"));
    g_autofree char *scope_text =
        is_partial ? g_strdup("the words that the model specifies") : gs_describe_alphabet(result);
    if (is_partial)
        puts("The model is partial: an input was sent only where the model has a transition for it.");
    if (strcmp(verdict, "exhaustive") == 0)
        printf("Every state that the target can reach by %s agrees with the model.\n", scope_text);
    else if (strcmp(verdict, "tested") == 0)
        printf("For %s the target conforms to the model, unless it has more than %s.\n", scope_text,
               state_bound_text);
    else
        printf("No complete suite was finished, so this proves nothing. Give more --time, or add %s.\n",
               is_partial && !oracle_names ? "transitions that tell the model's states apart"
                                           : "hads to --oracles");
}

static void print_agreement(const json_t *result) {
    const char *verdict = json_string_value(json_object_get(result, "verdict"));
    g_autofree char *test_count_text = gs_format_count_with_noun(gs_json_get_number(result, "tests"), "test");
    printf("No difference in %s (%s).\n", test_count_text, verdict);
    print_claim(result, verdict);
    gs_screen_print_remarks(stdout, result);
}

static bool save_suite(const gs_partial_specification *specification, gs_fault *fault) {
    if (!specification->is_partial)
        return gs_suite_save(specification->machine, (unsigned)horizon, suite_path, fault);
    bool is_complete = false;
    if (!gs_partial_suite_save(specification->machine, (uint32_t)horizon, suite_path, &is_complete, fault))
        return false;
    if (!is_complete)
        fputs(
            "greystate: --suite has only the first tests of this partial model's suite, which is too large\n",
            stderr);
    return true;
}

static json_t *test_model_file(gs_target_spec spec, const char *model_path, gs_fault *fault) {
    g_auto(gs_model_evidence) evidence = {};
    g_autoptr(gs_mealy) model = gs_cli_load_partial_model(model_path, &evidence, fault);
    if (!model)
        return nullptr;
    g_auto(gs_partial_specification) specification = {};
    gs_partial_specification_init(&specification, model);
    if (suite_path && !save_suite(&specification, fault))
        return nullptr;
    bool is_learned = evidence.verdict != GS_MODEL_NO_VERDICT && !specification.is_partial;
    return test_conformance(spec, &specification, is_learned, fault);
}

static json_t *open_and_test_target(const gs_arguments *arguments, gs_fault *fault) {
    gs_arguments remaining_arguments = *arguments;
    gs_target_spec spec;
    if (!gs_cli_parse_target(&remaining_arguments, &spec, fault))
        return nullptr;
    if (remaining_arguments.count != 1)
        gs_fault_set(
            fault,
            "test takes a target and one model\n  For example:  greystate test server.c run/model.dot");
    else if (is_same_file(suite_path, remaining_arguments.at[0]) ||
             is_same_file(suite_path, arguments->at[0]))
        gs_fault_set(fault,
                     "--suite names the model or the target, which it would overwrite: choose another file");
    else if (horizon > INT_MAX)
        gs_fault_set(fault,
                     "--horizon is too large: each extra state multiplies the suite by the number of inputs");
    spec.is_black_box = is_black_box;
    return gs_fault_is_set(fault) ? nullptr : test_model_file(spec, remaining_arguments.at[0], fault);
}

static int execute_test_command(const gs_arguments *arguments, gs_fault *fault) {
    json_auto_t *result = open_and_test_target(arguments, fault);
    if (!result)
        return GS_EXIT_ERROR;
    const json_t *difference = json_object_get(result, "difference");
    if (use_json) {
        json_dumpf(result, stdout, JSON_INDENT(1));
        putchar('\n');
    } else if (difference) {
        print_difference(difference);
    } else {
        print_agreement(result);
    }
    if (difference)
        return GS_EXIT_DISAGREEMENT;
    /* A script must not take an interrupted test for one that passed. */
    bool is_interrupted =
        strcmp(json_string_value(json_object_get(result, "stopped_by")), "interrupted") == 0;
    if (is_interrupted)
        gs_fault_set(fault, "the test was interrupted");
    return gs_fault_is_set(fault) ? GS_EXIT_ERROR : GS_EXIT_SUCCESS;
}

static const gs_command command = {
    .name = "test",
    .usage = "TARGET MODEL [OPTION...]",
    .summary = "Test whether a target conforms to a model",
    .examples = "greystate test server.c run/model.dot\n"
                "greystate test new.dot spec.dot --oracles hads --horizon 2 --suite tests.jsonl",
    .option_groups = {options, gs_target_options},
    .run = execute_test_command,
};
GS_REGISTER_COMMAND(command);
