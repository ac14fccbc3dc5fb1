#include "base/text.h"
#include "targets/diagnostics/diagnostic_text.h"
#include "targets/diagnostics/preflight_check.h"

enum {
    RECENT_OUTPUT_COUNT = 96, /* the newest outputs that are inspected */
    MIN_SIMILAR_COUNT = 24,   /* among them, to count as one output that contains a number */
    MAX_EXAMPLE_LENGTH = 8,
};

char *gs_diagnose_model(const gs_target *target, const gs_mealy *model) {
    if (model->state_count != 1 || model->input_count == 0)
        return nullptr;
    bool is_uniform = true;
    gs_symbol word[MAX_EXAMPLE_LENGTH];
    for (gs_symbol input = 0; input < model->input_count; input++)
        is_uniform &= gs_mealy_get_edge(model, 0, input).output == gs_mealy_get_edge(model, 0, 0).output;
    for (gs_symbol i = 0; i < MAX_EXAMPLE_LENGTH; i++)
        word[i] = i % model->input_count;
    g_autofree char *command =
        gs_diagnostics_format_command(target, nullptr, word, MIN(2 * model->input_count, MAX_EXAMPLE_LENGTH));
    return g_strdup_printf(
        "The model has one state: %s See the outputs:  %s",
        is_uniform ? "every input gives the same output. Likely causes: the target understands none of "
                     "the inputs, or gs_output or --classify leaves out what distinguishes its responses."
                   : "no input changes what a later one gives. Likely causes: the input that opens a "
                     "session is missing or refused, or the outputs say too little.",
        command);
}

/* Hashes `text`, treating all runs of hexadecimal digits that contain a decimal digit as equal. */
static uint64_t hash_without_numbers(const char *text) {
    uint64_t hash = 0;
    while (*text) {
        size_t length = strspn(text, "0123456789abcdefABCDEF");
        bool is_number = strcspn(text, G_CSET_DIGITS) < length;
        hash = gs_hash_combine(hash, is_number ? 0 : (unsigned char)*text);
        text += is_number ? length : 1;
    }
    return hash;
}

static bool is_finding_label(const gs_target *target, gs_symbol output) {
    for (size_t i = 0; i < target->findings.count; i++)
        if (target->findings.at[i].label == output)
            return true;
    return false;
}

char *gs_diagnose_outputs(const gs_target *target) {
    uint32_t output_count = gs_names_get_count(target->outputs);
    /* Each input may have a few outputs of its own, such as a reflection of its bytes. */
    if (output_count < RECENT_OUTPUT_COUNT + 2 * gs_target_inputs(target) ||
        is_finding_label(target, output_count - 1))
        return nullptr;
    const char *newest = gs_names_get(target->outputs, output_count - 1);
    uint64_t newest_hash = hash_without_numbers(newest);
    const char *oldest = newest;
    unsigned similar_count = 0;
    for (gs_symbol output = output_count - 1; output > output_count - RECENT_OUTPUT_COUNT; output--) {
        if (hash_without_numbers(gs_names_get(target->outputs, output)) == newest_hash) {
            oldest = gs_names_get(target->outputs, output);
            similar_count++;
        }
    }
    if (similar_count < MIN_SIMILAR_COUNT)
        return nullptr;
    g_autofree char *first = gs_text_make_printable(oldest);
    g_autofree char *last = gs_text_make_printable(newest);
    return g_strdup_printf(
        "The outputs never repeat: there are %u so far, and many differ only in a number, such as "
        "\"%s\" and \"%s\". If that is a counter, the model will grow without end. Leave it out of "
        "gs_output, or reduce each response to its class with --classify REGEX.",
        output_count, first, last);
}
