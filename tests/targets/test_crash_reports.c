#include "tests/targets/built_targets.h"

static void expect_report(const gs_finding *finding, const char *expected_text) {
    if (!finding->report || !strstr(finding->report, expected_text))
        fail_msg("the report lacks \"%s\":\n%s", expected_text, finding->report ? finding->report : "");
}

static void assertions_and_allocator_checks_have_reports(void **) {
    const char *step_body =
        "assert(input != 0);\n"
        "if (input == 1) { void *volatile block = malloc(8); free(block); free(block); }\n"
        "abort();";
    for (int use_fork = 0; use_fork < 2; use_fork++) {
        build_harness("", step_body, use_fork ? "--fork" : nullptr);
        g_autoptr(gs_target) target = open_harness((gs_target_spec){});
        expect_report(expect_finding(target, "a", "crash:SIGABRT"), "t.c:11:");
        expect_report(expect_finding(target, "a", "crash:SIGABRT"), "input != 0");
        expect_report(expect_finding(target, "b", "crash:SIGABRT"), "double free");
        assert_null(expect_finding(target, "c", "crash:SIGABRT")->report);
    }
}

/* A report has the process identifier, so equal texts show that the second was not symbolized again. */
static void a_sanitizer_report_is_whole_and_is_written_once(void **) {
    build_harness(
        "static volatile int number = 0x7fffffff; static void release(char *block) { free(block); }",
        "char *volatile block = malloc(8);\n"
        "if (input == 0) { release(block); number = block[0]; }\n"
        "if (input == 1) number++;\n"
        "if (input == 2) number = *(volatile int *)0x10000;",
        "--sanitize");
    g_autoptr(gs_target) target =
        open_harness((gs_target_spec){.use_sanitizer_build = true, .timeout_s = 0.05});
    const gs_finding *finding = expect_finding(target, "a", "crash:heap-use-after-free");
    expect_report(finding, "ERROR: AddressSanitizer: heap-use-after-free");
    expect_report(finding, "in release");
    expect_report(finding, "Shadow bytes around");
    assert_string_equal(expect_finding(target, "a", "crash:heap-use-after-free")->report,
                        target->last_step.report);
    finding = expect_finding(target, "b", "crash:signed-integer-overflow");
    expect_report(finding, "runtime error: signed integer overflow");
    expect_report(finding, "in gs_step");
    expect_report(expect_finding(target, "c", "crash:SIGSEGV"), "in gs_step");
}

static void a_crash_of_a_child_is_a_finding_but_its_exit_is_not(void **) {
    build_harness("#include <sys/wait.h>\nstatic int mode;", "if (input == 0) { mode++; return; }\n"
                                                             "if (fork() == 0) {\n"
                                                             "    if (mode == 1) *(volatile int *)8 = 0;\n"
                                                             "    if (mode == 2) gs_error(\"error:0\");\n"
                                                             "    assert(mode != 3);\n"
                                                             "    exit(7);\n"
                                                             "}\n"
                                                             "int status = 0;\n"
                                                             "if (input == 1) wait(&status);\n"
                                                             "gs_output(\"%d\", WEXITSTATUS(status));");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = GS_TEST_TIMEOUT_S});
    assert_string_equal(query_letters(target, "b"), "7");
    assert_int_not_equal(expect_finding(target, "ab", "crash:SIGSEGV")->location, 0);
    expect_finding(target, "aab", "error:0");
    expect_report(expect_finding(target, "aaab", "crash:SIGABRT"), "mode != 3");
    assert_string_equal(query_letters(target, "b"), "7");
}

static void a_crash_on_a_thread_is_a_finding_even_after_the_step(void **) {
    build_harness("#include <pthread.h>\n"
                  "static void *run_thread(void *input) {\n"
                  "    while (input == (void *)2 && access(\"trigger\", F_OK) != 0) usleep(1000);\n"
                  "    if (input == (void *)2) gs_error(\"late\");\n"
                  "    assert(input);\n"
                  "    return *(void **)input;\n"
                  "}",
                  "pthread_t thread;\n"
                  "pthread_create(&thread, 0, run_thread, (void *)(size_t)input);\n"
                  "if (input < 2) pthread_join(thread, 0);\n"
                  "gs_output(\"started\");");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = GS_TEST_TIMEOUT_S});
    expect_report(expect_finding(target, "a", "crash:SIGABRT"), "Assertion `input' failed");
    assert_int_not_equal(expect_finding(target, "b", "crash:SIGSEGV")->location, 0);
    assert_string_equal(query_letters(target, "c"), "started");
    gs_write_text("trigger", "");
    gs_wait_until((gs_target_reset(target), target->findings.count == 3));
    assert_string_equal(gs_target_output_name(target, gs_last(target->findings).label), "late");
    assert_int_equal(gs_last(target->findings).word.at[0], 2);
}

static void findings_after_a_mismatch_and_in_a_replayed_prefix_are_recorded(void **) {
    build_harness("", "if (input == 1) gs_error(\"after_mismatch\");\n"
                      "if (input == 2 && access(\"trigger\", F_OK) == 0) gs_error(\"in_prefix\");\n"
                      "gs_output(\"ok\");");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){});
    gs_target_reset(target);
    assert_int_equal(gs_target_check_outputs(target, (gs_symbol[]){0, 0, 1}, 3, (gs_symbol[3]){GS_NONE}), 0);
    assert_int_equal(target->findings.count, 1);
    assert_int_equal(target->findings.at[0].word.count, 3);
    assert_string_equal(run_letters(target, "c"), "ok");

    gs_checkpoint *checkpoint = gs_target_save_checkpoint(target, nullptr);
    gs_write_text("trigger", "");
    gs_target_restore_checkpoint(target, checkpoint);
    run_letters(target, "a");
    gs_checkpoint_destroy(checkpoint);
    assert_int_equal(target->stop_reason, GS_STOP_INCONSISTENT);
    assert_string_equal(gs_target_output_name(target, gs_last(target->findings).label), "in_prefix");
    assert_int_equal(gs_last(target->findings).word.count, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(assertions_and_allocator_checks_have_reports),
        gs_scratch_test(a_sanitizer_report_is_whole_and_is_written_once),
        gs_scratch_test(a_crash_of_a_child_is_a_finding_but_its_exit_is_not),
        gs_scratch_test(a_crash_on_a_thread_is_a_finding_even_after_the_step),
        gs_scratch_test(findings_after_a_mismatch_and_in_a_replayed_prefix_are_recorded),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
