/* For tests that run a built target through the C interface. Call these from a gs_scratch_test. */
#ifndef GS_TESTS_TARGETS_BUILT_TARGETS_H
#define GS_TESTS_TARGETS_BUILT_TARGETS_H

#include "targets/spec.h"
#include "tests/support/harnesses.h"

/* Builds a harness of gs_write_harness into the directory "built". */
#define build_harness(declarations, step_body, ...)                                                          \
    gs_expect_status(gs_run_greystate("build", gs_write_harness("t", declarations, step_body), "-o",         \
                                      "built" __VA_OPT__(, ) __VA_ARGS__),                                   \
                     0)

static inline gs_target *open_harness(gs_target_spec spec) {
    gs_fault fault = {};
    spec.path = "built";
    gs_target *target = gs_target_open_spec(&spec, &fault);
    assert_string_equal(fault.text, "");
    return target;
}

/* Runs the inputs named by the letters of `word` from the current state, and returns the last output. */
static inline const char *run_letters(gs_target *target, const char *word) {
    gs_symbol output = GS_NONE;
    for (; *word; word++)
        output = gs_target_step(target, (gs_symbol)(*word - 'a'));
    return gs_target_output_name(target, output);
}

/* The same from the initial state. */
static inline const char *query_letters(gs_target *target, const char *word) {
    gs_target_reset(target);
    return run_letters(target, word);
}

/* Returns the finding that `word` ends in, which must have this label. */
static inline const gs_finding *expect_finding(gs_target *target, const char *word, const char *label) {
    assert_string_equal(query_letters(target, word), label);
    assert_in_range(target->finding_index, 0, target->findings.count - 1);
    return &target->findings.at[target->finding_index];
}

#endif
