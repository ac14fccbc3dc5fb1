#include "targets/diagnostics/preflight_check.h"
#include "targets/wrappers/history.h"
#include "targets/wrappers/nondeterminism.h"
#include "tests/targets/subject.h"

/* Returns the error message, or else the warning, or else "". */
static const char *run_preflight_check(gs_target_spec spec) {
    gs_fault fault = {};
    gs_preflight_result result = {};
    bool has_passed = gs_run_preflight_check(&spec, "THE TARGET", &result, &fault);
    assert_int_equal(has_passed, !gs_fault_is_set(&fault));
    const char *message = gs_format_string("%s", has_passed && result.warning ? result.warning : fault.text);
    gs_preflight_result_clear(&result);
    return message;
}

static gs_target_spec build_harness(const char *body) {
    gs_write_text(
        "harness.c",
        gs_format_string("#include <greystate/harness.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
                         "const gs_input gs_inputs[] = {{.name = \"a\"}, {.name = \"b\"}, {0}};\n%s\n",
                         body));
    gs_expect_status(gs_run_greystate("build", "harness.c", "-o", "built"), 0);
    return (gs_target_spec){.path = "built"};
}

static void valid_target_passes_with_few_queries(void **state) {
    (void)state;
    gs_preflight_result result = {};
    gs_fault fault = {};
    assert_true(gs_run_preflight_check(
        &(gs_target_spec){.exec_command = SUBJECT, .input_list = "user,pass,get"}, nullptr, &result, &fault));
    assert_in_range(result.reset_count + result.step_count, 10, 30);
    gs_preflight_result_clear(&result);
    assert_string_equal(
        run_preflight_check(build_harness(
            "void gs_step(unsigned i, const uint8_t *d, size_t n) { if (i) gs_output(\"y\"); }")),
        "");
}

static void missing_output_is_distinguished_from_timeout(void **state) {
    (void)state;
    const char *message =
        run_preflight_check((gs_target_spec){.exec_command = SUBJECT, .input_list = "quiet"});
    assert_contains(message, "says nothing");
    assert_contains(message, "greystate run THE TARGET --timeout 2 quiet");
    gs_target_spec looping_spec = build_harness(
        "void gs_step(unsigned i, const uint8_t *d, size_t n) { for (volatile int x;;) x = 0; }");
    looping_spec.timeout_s = 0.02;
    assert_contains(run_preflight_check(looping_spec), "too slow");
}

static void harness_that_crashes_on_reset_is_rejected(void **state) {
    (void)state;
    assert_contains(run_preflight_check(
                        build_harness("void gs_reset(void) { static int n; if (getpid() && n++) abort(); }\n"
                                      "void gs_step(unsigned i, const uint8_t *d, size_t n) {}")),
                    "gs_reset");
}

static void incomplete_reset_is_rejected(void **state) {
    (void)state;
    const char *message = run_preflight_check(
        (gs_target_spec){.exec_command = SUBJECT, .input_list = "user,pass,get", .reset_line = "quiet"});
    assert_contains(message, "the reset leaves state behind");
    assert_contains(message, "gave      331 password please");
    assert_contains(message, "--reset-line");

    gs_target_spec incomplete_reset_spec = build_harness(
        "static int seen;\nvoid gs_reset(void) { getpid(); }\n"
        "void gs_step(unsigned i, const uint8_t *d, size_t n) { gs_output(\"%d\", seen |= i); }");
    assert_contains(run_preflight_check(incomplete_reset_spec), "the reset leaves state behind");
    incomplete_reset_spec.use_fresh_process = true;
    assert_null(strstr(run_preflight_check(incomplete_reset_spec), "behind"));
}

static void random_outputs_are_not_reported_as_incomplete_reset(void **state) {
    (void)state;
    assert_null(strstr(
        run_preflight_check((gs_target_spec){.exec_command = SUBJECT, .input_list = "get,nonce"}), "behind"));
}

static void uninstrumented_library_causes_no_coverage_warning(void **state) {
    (void)state;
    assert_contains(
        run_preflight_check(build_harness(
            "void gs_step(unsigned i, const uint8_t *d, size_t n) { gs_output(\"%s\", l64a(i + 1)); }")),
        "no coverage");
}

/* Opens a target as the engine does. The check must pass. */
static gs_target *open_checked_target(gs_target_spec spec) {
    gs_preflight_result result = {};
    require(gs_run_preflight_check(&spec, nullptr, &result, &(gs_fault){}));
    gs_target *target = gs_target_open_spec(&spec, &(gs_fault){});
    require(target);
    gs_target_add_default_wrappers(target);
    gs_nondeterminism_watch_target(target, &spec);
    gs_preflight_transfer_observations(&result, target);
    gs_preflight_result_clear(&result);
    return target;
}

/* Audits the one-state model with these outputs for the inputs a and b, and repairs the target if necessary.
 * Returns the error message, or "". */
static const char *audit_outputs(gs_target *target, const char *a_output, const char *b_output) {
    g_autoptr(gs_mealy) model = gs_mealy_for(target);
    gs_mealy_add_state(model);
    gs_mealy_set(model, 0, 0, 0, gs_names_intern(target->outputs, a_output));
    gs_mealy_set(model, 0, 1, 0, gs_names_intern(target->outputs, b_output));
    gs_word counterexample = {};
    gs_nondeterminism_audit_hypothesis(target, model, &counterexample);
    gs_word_free(&counterexample);
    gs_fault fault = {};
    gs_nondeterminism_repair_target(target, &fault);
    return gs_format_string("%s", fault.text);
}

static void change_after_check_is_diagnosed_with_and_without_cache(void **state) {
    (void)state;
    gs_target_spec spec = build_harness(
        "static int steps;\nvoid gs_reset(void) { steps = 0; }\n"
        "void gs_step(unsigned i, const uint8_t *d, size_t n) {\n"
        "  gs_output(++steps == 3 && access(\"marker\", F_OK) == 0 ? \"changed\" : \"usual\"); }");
    for (int use_cache = 0; use_cache < 2; use_cache++) {
        spec.is_black_box = use_cache;
        g_autoptr(gs_target) target = open_checked_target(spec);
        assert_int_equal(target->tree != nullptr, use_cache);
        assert_string_equal(audit_outputs(target, "usual", "usual"), "");
        gs_write_text("marker", "");
        const char *message = audit_outputs(target, "usual", "usual");
        assert_contains(message, "after   a b\n  input   a  gave  usual  (3 times)");
        assert_contains(message, "then  changed");
        unlink("marker");
    }
}

static void first_execution_that_creates_file_is_diagnosed(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_checked_target(
        build_harness("#include <sys/stat.h>\nvoid gs_step(unsigned i, const uint8_t *d, size_t n) {\n"
                      "  gs_output(i ? \"200\" : mkdir(\"upload\", 0700) ? \"550\" : \"257\"); }"));
    const char *message = audit_outputs(target, "550", "200");
    assert_contains(message, "input   a  gave  257  (1 time)");
    assert_contains(message, "a file left on disk");
}

static void state_in_harness_process_requires_fresh_process(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_checked_target(
        build_harness("static int resets;\nvoid gs_reset(void) { resets += getpid() > 0; }\n"
                      "void gs_step(unsigned i, const uint8_t *d, size_t n) { gs_output(resets < 50 ? \"ok\" "
                      ": \"full\"); }"));
    for (int i = 0; i < 100 && !gs_target_is_stopped(target); i++)
        gs_target_query(target, &(gs_symbol){0}, 1, &(gs_symbol){}, &(gs_fault){});
    assert_false(gs_nondeterminism_repair_target(target, &(gs_fault){}));
    assert_int_equal(target->stop_reason, GS_STOP_NEEDS_FRESH_PROCESS);
}

static void transient_output_in_check_enables_voting(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_checked_target(build_harness(
        "#include <sys/stat.h>\nvoid gs_step(unsigned i, const uint8_t *d, size_t n) {\n"
        "  gs_output(!i && mkdir(\"first\", 0700) && !mkdir(\"second\", 0700) ? \"busy\" : \"ok\"); }"));
    assert_string_equal(audit_outputs(target, "ok", "ok"), "");
    assert_true(target->assumptions & GS_ASSUMES_VOTE);
    assert_int_equal(gs_target_find_history(target)->conflicts.count, 0);
}

static void count_signal(void *signal_count) {
    ++*(sig_atomic_t *)signal_count;
}

static void cancelled_check_passes_without_diagnosis(void **state) {
    (void)state;
    gs_target_spec spec = {.exec_command = SUBJECT, .input_list = "quiet"};
    for (sig_atomic_t poll_count = -1; poll_count < 1; poll_count++) {
        sig_atomic_t signal_count = 0;
        gs_cancellation token = {.signal_count = &signal_count, .handled_signal_count = poll_count};
        spec.monitor =
            (gs_target_monitor){.cancellation = &token, .on_poll = count_signal, .context = &signal_count};
        assert_string_equal(run_preflight_check(spec), "");
        assert_true(gs_is_cancelled(&token));
    }
}

static gs_target *open_cat_target(void) {
    gs_target *target =
        gs_target_open_spec(&(gs_target_spec){.exec_command = "cat", .input_list = "a,b"}, &(gs_fault){});
    require(target);
    return target;
}

static void single_state_warning_requires_single_state_model(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_cat_target();
    g_autoptr(gs_mealy) model = gs_mealy_for(target);
    gs_mealy_add_state(model);
    g_autofree char *warning = gs_diagnose_model(target, model);
    assert_contains(warning, "every input gives the same output");
    gs_mealy_add_state(model);
    assert_null(gs_diagnose_model(target, model));
}

static void counter_warning_applies_to_outputs_but_not_finding_labels(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_cat_target();
    for (int i = 0; i < 200; i++) {
        gs_symbol label = gs_names_intern(target->outputs, gs_format_string("error_%d", i));
        gs_target_record_finding(target,
                                 &(gs_step_result){.status = GS_STEP_FINDING, .output = label, .location = 0},
                                 &(gs_word){&(gs_symbol){}, 1, 1});
        assert_null(gs_diagnose_outputs(target));
    }
    for (int i = 0; i < 100; i++)
        gs_names_intern(target->outputs, gs_format_string("250 queued as %x", 0x1000 + 7 * i));
    g_autofree char *warning = gs_diagnose_outputs(target);
    assert_contains(warning, "250 queued as");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(valid_target_passes_with_few_queries),
        gs_scratch_test(missing_output_is_distinguished_from_timeout),
        gs_scratch_test(harness_that_crashes_on_reset_is_rejected),
        gs_scratch_test(incomplete_reset_is_rejected),
        gs_scratch_test(random_outputs_are_not_reported_as_incomplete_reset),
        gs_scratch_test(uninstrumented_library_causes_no_coverage_warning),
        gs_scratch_test(change_after_check_is_diagnosed_with_and_without_cache),
        gs_scratch_test(first_execution_that_creates_file_is_diagnosed),
        gs_scratch_test(state_in_harness_process_requires_fresh_process),
        gs_scratch_test(transient_output_in_check_enables_voting),
        gs_scratch_test(cancelled_check_passes_without_diagnosis),
        gs_scratch_test(single_state_warning_requires_single_state_model),
        gs_scratch_test(counter_warning_applies_to_outputs_but_not_finding_labels),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
