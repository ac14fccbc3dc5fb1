/* The engine's calls in greystate.h, on a custom target and on a built one. */
#include "tests/support/harnesses.h"

#include <greystate/greystate.h>

enum { UP, CHECK };

/* A counter whose input "check" is a finding at the highest value. */
typedef struct counter {
    unsigned modulus, value;
    unsigned step_count, interrupting_step; /* 0 for none */
    unsigned first_random_step;             /* from which no output repeats; 0 for none */
    volatile sig_atomic_t interrupt_flag;
    char output[16];
} counter;

static void reset_counter(void *context) {
    ((counter *)context)->value = 0;
}

static const char *step_counter(void *context, gs_symbol input, bool *is_finding) {
    counter *self = context;
    if (++self->step_count == self->interrupting_step)
        self->interrupt_flag = 1;
    if (input == CHECK && self->value == self->modulus - 1) {
        *is_finding = true;
        return "overflow";
    }
    self->value = (self->value + (input == UP)) % self->modulus;
    bool is_random = self->first_random_step && self->step_count >= self->first_random_step;
    g_snprintf(self->output, sizeof self->output, "%u", is_random ? self->step_count : self->value);
    return self->output;
}

static gs_target *open_counter(counter *self) {
    static const char *const inputs[] = {"up", "check", nullptr};
    gs_target *target =
        gs_target_custom(&(gs_custom_target){inputs, self, reset_counter, step_counter}, &(gs_fault){});
    require(target);
    return target;
}

static gs_target *open_harness(const char *declarations, const char *step_body) {
    gs_expect_status(
        gs_run_greystate("build", gs_write_harness("t", declarations, step_body), "-o", "target"), 0);
    gs_target *target = gs_target_open("target", &(gs_fault){});
    require(target);
    return target;
}

/* Learns a model if `model` is NULL, and otherwise tests it. */
static gs_result *run_engine(gs_target *target, const gs_mealy *model, const gs_run_options *options,
                             gs_verdict expected_verdict) {
    gs_fault fault = {};
    gs_result *result =
        model ? gs_test_model(target, model, options, &fault) : gs_learn_model(target, options, &fault);
    assert_string_equal(fault.text, "");
    require(result);
    assert_int_equal(gs_result_get_verdict(result), expected_verdict);
    return result;
}

static gs_finding_info expect_only_finding(const gs_result *result, const char *label, const char *inputs) {
    assert_int_equal(gs_result_get_finding_count(result), 1);
    assert_null(gs_result_get_finding(result, 1).label);
    gs_finding_info finding = gs_result_get_finding(result, 0);
    assert_string_equal(finding.label, label);
    assert_true(finding.is_confirmed);
    g_auto(GStrv) input_names = g_strsplit(inputs, " ", -1);
    assert_int_equal(finding.input_count, g_strv_length(input_names));
    for (size_t i = 0; i < finding.input_count; i++)
        assert_string_equal(gs_result_get_finding_input(result, 0, i), input_names[i]);
    assert_null(gs_result_get_finding_input(result, 0, finding.input_count));
    return finding;
}

static void a_custom_target_is_learned_twice_and_the_result_outlives_it(void **) {
    gs_target *target = open_counter(&(counter){.modulus = 3});
    gs_result *results[] = {run_engine(target, nullptr, nullptr, GS_VERDICT_TESTED),
                            run_engine(target, nullptr,
                                       &(gs_run_options){.algorithm = "lstar", .oracle.horizon = 3},
                                       GS_VERDICT_TESTED)};
    gs_target_destroy(target);
    assert_true(gs_result_get_extra_states(results[1]) >= 3);
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        assert_int_equal(gs_result_get_stop_cause(results[i]), GS_STOPPED_BY_CONVERGENCE);
        assert_int_equal(gs_mealy_states(gs_result_get_model(results[i])), 4);
        assert_null(gs_result_get_counterexample(results[i]));
        assert_null(gs_result_get_assumption(results[i], 0));
        expect_only_finding(results[i], "overflow", "up up check");
        gs_result_destroy(results[i]);
    }
}

static void a_model_is_tested_on_other_targets(void **) {
    gs_target *targets[] = {open_counter(&(counter){.modulus = 3}), open_counter(&(counter){.modulus = 3}),
                            open_counter(&(counter){.modulus = 4})};
    gs_result *learned = run_engine(targets[0], nullptr, nullptr, GS_VERDICT_TESTED);
    const gs_mealy *model = gs_result_get_model(learned);
    gs_result_destroy(run_engine(targets[1], model, nullptr, GS_VERDICT_TESTED));
    gs_result *result = run_engine(targets[2], model, nullptr, GS_VERDICT_DIFFERS);
    assert_int_equal(gs_result_get_stop_cause(result), GS_STOPPED_BY_DIFFERENCE);
    const gs_word *word = gs_result_get_counterexample(result);
    require(word && word->count > 0);
    g_autofree gs_symbol *outputs = g_new(gs_symbol, word->count);
    assert_true(gs_target_query(targets[0], word->at, word->count, outputs, &(gs_fault){}));
    const char *expected_output = gs_target_output_name(targets[0], outputs[word->count - 1]);
    assert_true(gs_target_query(targets[2], word->at, word->count, outputs, &(gs_fault){}));
    assert_string_not_equal(gs_target_output_name(targets[2], outputs[word->count - 1]), expected_output);
    gs_result_destroy(result);
    gs_result_destroy(learned);
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        gs_target_destroy(targets[i]);
}

static void an_interrupted_run_has_no_verdict_and_leaves_the_target_usable(void **) {
    counter system = {.modulus = 300, .interrupting_step = 50};
    gs_target *target = open_counter(&system);
    gs_result *result = run_engine(
        target, nullptr, &(gs_run_options){.interrupt_flag = &system.interrupt_flag}, GS_VERDICT_INCOMPLETE);
    assert_int_equal(gs_result_get_stop_cause(result), GS_STOPPED_BY_INTERRUPT);
    assert_int_equal(gs_result_get_extra_states(result), -1);
    gs_result_destroy(result);
    result = run_engine(target, nullptr, &(gs_run_options){.oracle.chain = "hads"}, GS_VERDICT_TESTED);
    assert_int_equal(gs_mealy_states(gs_result_get_model(result)), 301);
    gs_result_destroy(result);
    gs_target_destroy(target);
}

static void a_time_limit_ends_a_run(void **) {
    gs_target *target = open_counter(&(counter){.modulus = 1 << 30});
    gs_result *result =
        run_engine(target, nullptr, &(gs_run_options){.time_limit_s = 0.1}, GS_VERDICT_INCOMPLETE);
    assert_int_equal(gs_result_get_stop_cause(result), GS_STOPPED_BY_TIME);
    gs_result_destroy(result);
    gs_target_destroy(target);
}

static void a_failed_run_keeps_its_findings(void **) {
    gs_target *target = open_counter(&(counter){.modulus = 2, .first_random_step = 40});
    gs_fault fault = {};
    gs_result *result = gs_learn_model(target, nullptr, &fault);
    require(result);
    assert_string_not_equal(fault.text, "");
    assert_int_equal(gs_result_get_stop_cause(result), GS_STOPPED_BY_FAILURE);
    assert_int_equal(gs_result_get_verdict(result), GS_VERDICT_INCOMPLETE);
    assert_string_equal(gs_result_get_finding(result, 0).label, "overflow");
    gs_result_destroy(result);
    gs_target_destroy(target);
}

static void invalid_arguments_set_the_fault_and_leave_the_target_usable(void **) {
    gs_target *target = open_counter(&(counter){.modulus = 3});
    const gs_run_options invalid_options[] = {{.algorithm = "nonesuch"},
                                              {.oracle.chain = "nonesuch"},
                                              {.corpora = (const char *[]){"nonesuch", nullptr}}};
    for (size_t i = 0; i < G_N_ELEMENTS(invalid_options); i++) {
        gs_fault fault = {};
        gs_result *result = gs_learn_model(target, &invalid_options[i], &fault);
        assert_contains(fault.text, "nonesuch");
        assert_true(!result || gs_result_get_stop_cause(result) == GS_STOPPED_BY_FAILURE);
        gs_result_destroy(result);
    }
    gs_fault fault = {};
    gs_mealy *empty_model = gs_mealy_for(target);
    assert_null(gs_test_model(target, empty_model, nullptr, &fault));
    assert_contains(fault.text, "no states");
    gs_mealy_destroy(empty_model);
    gs_result_destroy(run_engine(target, nullptr, nullptr, GS_VERDICT_TESTED));
    gs_target_destroy(target);
}

static void a_built_target_is_proved_twice_and_its_assertion_is_reported(void **) {
    gs_target *target = open_harness(
        "static int count;", "if (input == 0) count = (count + 1) % 3;\nassert(input != 1 || count != 2);");
    for (int i = 0; i < 2; i++) {
        gs_result *result = run_engine(target, nullptr, nullptr, GS_VERDICT_EXHAUSTIVE);
        assert_int_equal(gs_result_get_stop_cause(result), GS_STOPPED_BY_PROOF);
        gs_finding_info finding = expect_only_finding(result, "crash:SIGABRT", "a a b");
        assert_contains(finding.source_location, "gs_step at t.c:");
        assert_contains(finding.report, "input != 1 || count != 2");
        gs_result_destroy(run_engine(target, gs_result_get_model(result), nullptr, GS_VERDICT_EXHAUSTIVE));
        gs_result_destroy(result);
    }
    gs_target_destroy(target);
}

static void a_hang_is_an_assumption_of_every_run_on_the_target(void **) {
    gs_target *target =
        open_harness("static int count; void gs_reset(void) { count = 0; }",
                     "if (input == 2 && !count) pause();\ncount = 1; gs_output(\"%u\", input);");
    for (int i = 0; i < 2; i++) {
        gs_result *result =
            run_engine(target, nullptr, &(gs_run_options){.oracle.chain = "w"}, GS_VERDICT_TESTED);
        assert_contains(gs_result_get_assumption(result, 0), "--timeout");
        assert_null(gs_result_get_assumption(result, 1));
        expect_only_finding(result, "hang", "c");
        gs_result_destroy(result);
    }
    gs_target_destroy(target);
}

static void the_example_prints_the_verdict_and_the_finding(void **) {
    const char *output = gs_expect_status(gs_run_program("embed-example"), 0)->out;
    assert_contains(output, "finding jammed after coin coin coin coin\n");
    assert_contains(output, "the model is exact, unless the target has more than ");
    assert_contains(output, "the target conforms to the model\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_custom_target_is_learned_twice_and_the_result_outlives_it),
        cmocka_unit_test(a_model_is_tested_on_other_targets),
        cmocka_unit_test(an_interrupted_run_has_no_verdict_and_leaves_the_target_usable),
        cmocka_unit_test(a_time_limit_ends_a_run),
        cmocka_unit_test(a_failed_run_keeps_its_findings),
        gs_scratch_test(invalid_arguments_set_the_fault_and_leave_the_target_usable),
        gs_scratch_test(a_built_target_is_proved_twice_and_its_assertion_is_reported),
        gs_scratch_test(a_hang_is_an_assumption_of_every_run_on_the_target),
        gs_scratch_test(the_example_prints_the_verdict_and_the_finding),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
