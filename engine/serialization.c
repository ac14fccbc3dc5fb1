#include "engine/serialization.h"

#define MACHINE_TYPE "(@as@asuu@au)"

GVariant *gs_serialize_word(const gs_symbol *symbols, size_t count) {
    return g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, symbols, count, sizeof *symbols);
}

bool gs_deserialize_word(GVariant *variant, uint32_t symbol_limit, gs_word *word) {
    gsize count = 0;
    const gs_symbol *symbols = g_variant_get_fixed_array(variant, &count, sizeof *symbols);
    gs_word_assign(word, symbols, count);
    return gs_word_is_in_range(word, symbol_limit);
}

static GVariant *serialize_word_names(const gs_alphabet *alphabet, const gs_word *word) {
    GVariantBuilder names;
    g_variant_builder_init(&names, G_VARIANT_TYPE_STRING_ARRAY);
    for (size_t i = 0; i < word->count; i++)
        g_variant_builder_add_value(
            &names, g_variant_new_take_string(gs_alphabet_format_input(alphabet, word->at[i])));
    return g_variant_builder_end(&names);
}

static bool deserialize_word_names(GVariant *variant, gs_alphabet *alphabet, gs_word *word) {
    g_autofree const char **names = g_variant_get_strv(variant, nullptr);
    word->count = 0;
    for (const char **name = names; *name; name++) {
        gs_push(*word, gs_alphabet_parse_input(alphabet, *name));
        if (gs_last(*word) == GS_ABSENT)
            return false;
    }
    return true;
}

static GVariant *serialize_names(const gs_names *names, uint32_t count) {
    return g_variant_new_strv((const char *const *)names->texts.at, count);
}

GVariant *gs_serialize_machine(const gs_mealy *machine) {
    return g_variant_new(MACHINE_TYPE, serialize_names(machine->input_names, machine->input_count),
                         serialize_names(machine->output_names, gs_names_get_count(machine->output_names)),
                         machine->kind, machine->initial_output,
                         gs_serialize_word((const gs_symbol *)machine->edges.at, 2 * machine->edges.count));
}

static gs_names *deserialize_names(GVariant *variant) {
    gs_names *names = gs_names_create();
    g_autofree const char **texts = g_variant_get_strv(variant, nullptr);
    for (const char **text = texts; *text; text++)
        gs_names_intern(names, *text);
    return names;
}

gs_mealy *gs_deserialize_machine(GVariant *variant) {
    g_autoptr(GVariant) inputs = nullptr;
    g_autoptr(GVariant) outputs = nullptr;
    g_autoptr(GVariant) table = nullptr;
    guint32 kind = 0, initial_output = 0;
    g_variant_get(variant, MACHINE_TYPE, &inputs, &outputs, &kind, &initial_output, &table);
    gs_names *input_names = deserialize_names(inputs), *output_names = deserialize_names(outputs);
    g_autoptr(gs_mealy) machine = gs_mealy_create(input_names, output_names);
    gs_names_unref(input_names);
    gs_names_unref(output_names);
    machine->kind = (gs_machine_kind)kind;
    machine->initial_output = initial_output;

    gsize value_count = 0;
    const gs_edge *edges = g_variant_get_fixed_array(table, &value_count, sizeof(gs_symbol));
    machine->state_count = machine->input_count ? (uint32_t)(value_count / 2 / machine->input_count) : 0;
    for (size_t i = 0; i < (size_t)machine->state_count * machine->input_count; i++) {
        if (edges[i].to >= machine->state_count ||
            edges[i].output >= gs_names_get_count(machine->output_names))
            return nullptr;
        gs_push(machine->edges, edges[i]);
    }
    return machine->state_count ? g_steal_pointer(&machine) : nullptr;
}

GVariant *gs_serialize_finding(const gs_target *target, const gs_finding *finding) {
    return g_variant_new("(sytmsms@as)", gs_target_output_name(target, finding->label),
                         (guint8)finding->status, finding->location, finding->source_location,
                         finding->report, serialize_word_names(target->alphabet, &finding->word));
}

void gs_deserialize_finding(GVariant *variant, gs_target *target) {
    const char *label = nullptr;
    guint8 status = 0;
    gs_step_result result = {};
    g_autoptr(GVariant) inputs = nullptr;
    g_variant_get(variant, "(&sytm&sm&s@as)", &label, &status, &result.location, &result.source_location,
                  &result.report, &inputs);
    result.status = status == GS_STEP_TIMEOUT ? GS_STEP_TIMEOUT : GS_STEP_FINDING;
    result.output = gs_names_intern(target->outputs, label);
    size_t transient_count = target->alphabet->transients.count;
    gs_word word = {};
    if (deserialize_word_names(inputs, target->alphabet, &word))
        gs_target_record_finding(target, &result, &word);
    gs_alphabet_truncate_transients(target->alphabet, transient_count);
    gs_word_free(&word);
}

json_t *gs_word_build_json(const gs_alphabet *alphabet, const gs_word *word) {
    json_t *names = json_array();
    for (size_t i = 0; i < word->count; i++) {
        g_autofree char *name = gs_alphabet_format_input(alphabet, word->at[i]);
        json_array_append_new(names, json_string(name));
    }
    return names;
}
