#include "cli/verdict_text.h"

#include "base/text.h"

#include <glib.h>

enum { MAX_NAMED_INPUT_COUNT = 8 };

static bool has_string_field(const json_t *report, const char *key, const char *value) {
    return g_strcmp0(json_string_value(json_object_get(report, key)), value) == 0;
}

char *gs_describe_alphabet(const json_t *report) {
    const json_t *names = json_object_get(report, "alphabet");
    size_t input_count = json_array_size(names);
    if (input_count == 0)
        return g_strdup("the model's inputs");
    GString *text = g_string_new(input_count == 1 ? "the input " : "the inputs ");
    for (size_t i = 0; i < MIN(input_count, MAX_NAMED_INPUT_COUNT); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_autofree char *printable_name = gs_text_make_printable(name ? name : "");
        g_string_append_printf(text, "%s%s",
                               i == 0                 ? ""
                               : i + 1 == input_count ? " and "
                                                      : ", ",
                               printable_name);
    }
    if (input_count > MAX_NAMED_INPUT_COUNT)
        g_string_append_printf(text, " and %zu more", input_count - MAX_NAMED_INPUT_COUNT);
    return g_string_free(text, FALSE);
}

char *gs_describe_verdict(const json_t *report) {
    g_autofree char *inputs_text = gs_describe_alphabet(report);
    if (has_string_field(report, "verdict", "exhaustive"))
        return g_strdup_printf(
            "Every state that the program can reach by %s was visited and agrees with the model. For these "
            "inputs, and "
            "barring undefined behaviour, the model is exact and there is no other finding.%s",
            inputs_text,
            json_is_false(json_object_get(report, "alphabet_complete"))
                ? " Messages with other bytes may reach more states and findings."
                : "");
    if (!has_string_field(report, "verdict", "tested"))
        return g_strdup(
            "The model is the latest hypothesis and has not passed a complete test suite: the target "
            "may have more states and more findings.");
    json_int_t extra_state_count = json_integer_value(json_object_get(report, "extra_states"));
    return g_strdup_printf(
        "The model passed a complete test suite: for %s it is exact unless the target has more than "
        "%" JSON_INTEGER_FORMAT " state%s beyond the model's %" JSON_INTEGER_FORMAT ".",
        inputs_text, extra_state_count, extra_state_count == 1 ? "" : "s",
        json_integer_value(json_object_get(report, "states")));
}

const char *gs_describe_stop_reason(const json_t *report) {
    static const char *const stop_reasons[][2] = {
        {"converged", "The run ended because further search found nothing new."},
        {"exhaustive", "The run ended because nothing was left to explore."},
        {"time", "The run ended because its time was up."},
        {"interrupted", "The run was interrupted."},
        {"memory", "The run ended at its memory limit."},
        {"reference", "The run ended because the model equals the reference."},
        {"failure", "The run ended in a failure."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stop_reasons); i++)
        if (has_string_field(report, "stopped_by", stop_reasons[i][0]))
            return stop_reasons[i][1];
    return "The run had not ended when this was written.";
}
