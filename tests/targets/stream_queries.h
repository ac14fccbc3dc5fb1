/* For the tests of --exec and --connect. */
#ifndef GS_TESTS_TARGETS_STREAM_QUERIES_H
#define GS_TESTS_TARGETS_STREAM_QUERIES_H

#include "targets/spec.h"
#include "tests/targets/subject.h"

#define FAULTY_SYSTEM "'" GS_BUILD_DIR "/bin/faulty-system'"
#define SANITIZED_SYSTEM "'" GS_BUILD_DIR "/bin/faulty-system-sanitized'"

/* Continues with the inputs named in `word`, and returns their outputs, joined by " | ". */
static inline const char *run_named_inputs(gs_target *target, const char *word) {
    g_auto(GStrv) names = g_strsplit(word, " ", -1);
    size_t length = g_strv_length(names);
    g_autofree gs_symbol *inputs = g_new0(gs_symbol, length);
    g_autofree gs_symbol *outputs = g_new0(gs_symbol, length);
    for (size_t i = 0; i < length; i++)
        inputs[i] = gs_alphabet_parse_input(target->alphabet, names[i]);
    gs_target_run_inputs(target, inputs, length, outputs);
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < length; i++)
        g_string_append_printf(text, i ? " | %s" : "%s", gs_target_output_name(target, outputs[i]));
    assert_string_equal(target->fault.text, "");
    return gs_format_string("%s", text->str);
}

/* The same from a reset. Asserts that the target is not stopped. */
static inline const char *run_query(gs_target *target, const char *word) {
    gs_target_reset(target);
    const char *outputs = run_named_inputs(target, word);
    assert_int_equal(target->stop_reason, GS_RUNNING);
    return outputs;
}

/* Returns the specification of faulty_system.c as a server. `command` has "@" in place of its port option. */
static inline gs_target_spec create_server_spec(const char *command) {
    unsigned port = find_free_port();
    g_autoptr(GString) text = g_string_new(command);
    g_string_replace(text, " @", gs_format_string(" listen=%u", port), 1);
    return (gs_target_spec){.connect_address = format_loopback_address(port),
                            .server_command = gs_format_string("%s", text->str)};
}

static inline gs_target *open_faulty_system(gs_target_spec spec) {
    spec.input_list =
        "login,status,ping,quiet,quit,write,read,handled,assert,overflow,dangle,shift,spin,helper,"
        "after,more,late,notify,expire";
    gs_fault fault = {};
    gs_target *target = gs_target_open_spec(&spec, &fault);
    assert_string_equal(fault.text, "");
    require(target);
    return target;
}

static inline const char *format_word(const gs_target *target, const gs_word *word) {
    g_autofree char *text = gs_alphabet_quote_word(target->alphabet, word->at, word->count);
    return gs_format_string("%s", text);
}

/* Returns a line "LABEL after WORD" for each finding. */
static inline const char *format_findings(const gs_target *target) {
    const char *text = "";
    for (size_t i = 0; i < target->findings.count; i++) {
        const gs_finding *finding = &target->findings.at[i];
        text = gs_format_string("%s%s after %s\n", text, gs_target_output_name(target, finding->label),
                                format_word(target, &finding->word));
    }
    return text;
}

#endif
