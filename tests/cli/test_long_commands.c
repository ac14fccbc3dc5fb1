/* Ctrl-C, progress, hangs and finding details in run, replay and the corpus commands. */
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

#include <signal.h>

enum { INTERRUPTED_STATUS = 128 + SIGINT };

/* Input a is a finding. Input b creates the file `started`, and then takes longer than any test. */
static const char *write_blocking_harness(void) {
    return gs_write_harness("blocking", "#include <stdio.h>\n#include <unistd.h>\n",
                            "if (input == 0) gs_error(\"broken\");\n"
                            "if (input == 1) { fclose(fopen(\"started\", \"w\")); sleep(1000); }\n"
                            "gs_output(\"ok\");");
}

static gs_process *interrupt_when_started(gs_process *process) {
    gs_wait_until(gs_assert_running(process) && gs_path_exists("started"));
    return gs_expect_status(gs_interrupt_process(process), INTERRUPTED_STATUS);
}

static void interrupted_run_prints_its_outputs_so_far(void **) {
    gs_process *process = gs_start_process("greystate", "run", write_blocking_harness(), "--timeout", "1000",
                                           "c", "c", "b", "c");
    assert_string_equal(interrupt_when_started(process)->out, "ok\nok\n");
}

static void long_run_shows_progress_on_stderr(void **) {
    gs_write_text("m.dot", "digraph { p -> p [label=\"a/x\"] }");
    gs_process *process = gs_start_process("greystate", "run", "m.dot", "--repeat", "1000000000000", "a");
    gs_wait_until(gs_assert_running(process) && strstr(process->err, " of 1000000000000 ("));
    gs_expect_status(gs_interrupt_process(process), INTERRUPTED_STATUS);
    assert_string_equal(process->out, "x\n");
    assert_contains(process->err, "stopped after ");
    assert_null(strchr(process->err, '\r'));
}

static void interrupted_replay_prints_its_findings_so_far(void **) {
    gs_write_text("first", "c a");
    gs_write_text("second", "b");
    gs_process *process = gs_start_process("greystate", "replay", write_blocking_harness(), "first", "second",
                                           "--encoding", "text", "--timeout", "1000", "--json");
    json_t *report = gs_parse_json(interrupt_when_started(process)->out);
    assert_true(json_is_false(json_object_get(report, "complete")));
    assert_int_equal(json_array_size(json_object_get(report, "findings")), 1);
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(report, "broken")), "c a");
}

static void interrupted_minimization_leaves_no_output(void **) {
    gs_write_text("corpus/entry", "b");
    interrupt_when_started(gs_start_process("greystate", "corpus", "minimize", write_blocking_harness(),
                                            "corpus", "--encoding", "text", "--timeout", "1000", "-o",
                                            "out"));
    assert_false(gs_path_exists("out"));
}

static void run_and_replay_print_the_report_and_the_source_location(void **) {
    const char *source = gs_write_harness("checked", "#include <assert.h>\n", "assert(input != 1);");
    gs_process *process = gs_expect_status(gs_run_greystate("run", source, "a", "b"), 0);
    assert_contains(process->err, "gs_step at checked.c:");
    assert_contains(process->err, "input != 1");
    assert_null(strstr(process->out, "checked.c"));
    gs_write_text("entry", "a b");
    assert_contains(gs_run_greystate("replay", source, "entry", "--encoding", "text")->out, "input != 1");
    json_t *report =
        gs_parse_json(gs_run_greystate("replay", source, "entry", "--encoding", "text", "--json")->out);
    const json_t *finding = json_array_get(json_object_get(report, "findings"), 0);
    assert_contains(gs_json_get_string(finding, "source_location"), "gs_step at checked.c:");
    assert_contains(gs_json_get_string(finding, "report"), "input != 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(interrupted_run_prints_its_outputs_so_far),
        gs_scratch_test(long_run_shows_progress_on_stderr),
        gs_scratch_test(interrupted_replay_prints_its_findings_so_far),
        gs_scratch_test(interrupted_minimization_leaves_no_output),
        gs_scratch_test(run_and_replay_print_the_report_and_the_source_location),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
