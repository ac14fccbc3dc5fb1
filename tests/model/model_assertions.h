/* Assertions on the text of a model file. */
#ifndef GS_TESTS_MODEL_MODEL_ASSERTIONS_H
#define GS_TESTS_MODEL_MODEL_ASSERTIONS_H

#include "model/formats/formats.h"
#include "tests/support/check.h"

static inline gs_mealy *parse_model(const char *text) {
    gs_fault fault = {};
    gs_mealy *machine = gs_mealy_parse_partial(text, strlen(text), "m", &fault);
    assert_string_equal(fault.text, "");
    require(machine);
    return machine;
}

static inline void assert_parse_error(const char *text, const char *expected_message) {
    gs_fault fault = {};
    assert_null(gs_mealy_parse(text, strlen(text), "m", &fault));
    assert_contains(fault.text, expected_message);
}

/* `expected` lists the transitions that exist as "0 a/x 1, 0 b/y 0, ...". */
static inline void assert_transitions(const char *text, gs_machine_kind kind, const char *expected) {
    g_autoptr(gs_mealy) machine = parse_model(text);
    g_autoptr(GString) actual = g_string_new(nullptr);
    for (gs_state state = 0; state < machine->state_count; state++)
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            if (edge.output != GS_MISSING_OUTPUT)
                g_string_append_printf(actual, "%s%u %s/%s %u", actual->len ? ", " : "", state,
                                       gs_names_get(machine->input_names, input),
                                       gs_names_get(machine->output_names, edge.output), edge.to);
        }
    assert_string_equal(actual->str, expected);
    assert_int_equal(machine->kind, kind);
}

#endif
