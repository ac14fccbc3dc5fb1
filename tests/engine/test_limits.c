/* --time, SIGINT and a full disk in each phase of a run. Every phase here would last minutes, so the bound on
 * the delay can be generous. The targets sleep, and use little processor time. */
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

#include <signal.h>

enum { MAX_DELAY_S = 10, RING_STATE_COUNT = 40 };

#define LEARN "greystate learn target -o run --fuzzer none --jobs 1"
#define TEST "greystate test target ring.dot --json"

/* Builds a ring of states in which input b executes `action`, and writes ring.dot, in which b gives b_output.
 * The first step creates the file "started". */
static void build_ring(const char *action, const char *b_output) {
    const char *source = gs_write_harness(
        "ring", "#include <sys/stat.h>\nstatic int position; void gs_reset(void) { position = 0; }",
        gs_format_string("mknod(\"started\", S_IFREG | 0600, 0);\nif (input == 1) { %s; }\n"
                         "if (input == 0) gs_output(\"%%d\", position = (position + 1) %% %d);",
                         action, RING_STATE_COUNT));
    gs_expect_status(gs_run_greystate("build", source, "-o", "target"), 0);
    remove("started");
    g_autoptr(GString) model = g_string_new("digraph {\n__start0 -> s0\n");
    bool is_terminal = strcmp(b_output, "hang") == 0;
    for (int i = 0; i < RING_STATE_COUNT; i++) {
        int next = (i + 1) % RING_STATE_COUNT;
        g_string_append_printf(model,
                               "s%d -> s%d [label=\"a / %d\"]\ns%d -> s%d [label=\"b / %s\"]\n"
                               "s%d -> s%d [label=\"c / (none)\"]\n",
                               i, next, next, i, is_terminal ? RING_STATE_COUNT : i, b_output, i, i);
    }
    for (const char *input = "abc"; is_terminal && *input; input++)
        g_string_append_printf(model, "s%d -> s%d [label=\"%c / (halted)\"]\n", RING_STATE_COUNT,
                               RING_STATE_COUNT, *input);
    gs_write_text("ring.dot", gs_format_string("%s}\n", model->str));
}

static void build_slow_ring(void) {
    build_ring("usleep(700000)", "(none)");
}

/* A verdict needs the full timeout for each of several hundred words. */
static void build_hanging_ring(void) {
    build_ring("pause()", "hang");
}

static gs_process *start_command(const char *command) {
    return gs_start_process("sh", "-c", gs_format_string("exec %s", command));
}

static void expect_prompt_exit(gs_process *process, int expected_status) {
    gint64 start_time_us = g_get_monotonic_time();
    gs_expect_status(process, expected_status);
    assert_in_range(g_get_monotonic_time() - start_time_us, 0, MAX_DELAY_S * G_USEC_PER_SEC);
}

static void expect_no_verdict(const json_t *report, const char *expected_stop_cause) {
    assert_string_equal(gs_json_get_string(report, "stopped_by"), expected_stop_cause);
    assert_string_equal(gs_json_get_string(report, "verdict"), "incomplete");
}

static void expect_learn_to_time_out(const char *options) {
    expect_prompt_exit(start_command(gs_format_string(LEARN " %s", options)), 0);
    expect_no_verdict(gs_read_json("run/report.json"), "time");
}

static void interrupt_learn(gs_process *process) {
    kill(-process->pid, SIGINT);
    expect_prompt_exit(process, 0);
    expect_no_verdict(gs_read_json("run/report.json"), "interrupted");
}

static void expect_learn_to_obey_sigint(const char *options) {
    gs_expect_status(gs_run_program("rm", "-rf", "run", "started"), 0);
    gs_process *process = start_command(gs_format_string(LEARN " %s", options));
    gs_wait_until(gs_assert_running(process) && gs_path_exists("started"));
    interrupt_learn(process);
}

static void the_preflight_check_obeys_the_time_limit_and_sigint(void **) {
    build_slow_ring();
    expect_learn_to_time_out("--timeout 3 --time 0.5");
    expect_learn_to_obey_sigint("--timeout 3");
}

static void slow_steps_obey_the_time_limit_and_sigint(void **) {
    build_slow_ring();
    expect_learn_to_time_out("--timeout 3 --no-checkup --time 1");
    expect_learn_to_obey_sigint("--timeout 3 --no-checkup");
    expect_learn_to_obey_sigint("--timeout 3 --no-checkup --black-box --jobs 2");
}

static void verification_obeys_the_time_limit_and_sigint(void **) {
    build_hanging_ring();
    gs_process *process = start_command(LEARN " --timeout 0.5 --no-checkup --oracles hads");
    gs_wait_until(gs_assert_running(process) && gs_path_exists("run/report.json") &&
                  gs_json_get_integer(gs_read_json("run/report.json"), "extra_states") == 0);
    interrupt_learn(process);
    assert_int_equal(gs_json_get_integer(gs_read_json("run/report.json"), "states"), RING_STATE_COUNT + 1);
    process = start_command(TEST " --timeout 0.5 --oracles hads --time 3");
    expect_prompt_exit(process, 0);
    expect_no_verdict(gs_parse_json(process->out), "time");
}

static void test_obeys_the_time_limit(void **) {
    build_slow_ring();
    gs_process *process = start_command(TEST " --timeout 3 --time 0.5");
    expect_prompt_exit(process, 0);
    expect_no_verdict(gs_parse_json(process->out), "time");
}

static void test_shows_progress_and_fails_if_it_is_interrupted(void **) {
    build_slow_ring();
    gs_process *process = start_command(TEST " --timeout 3");
    gs_wait_until(gs_assert_running(process) && strstr(process->err, "steps/s"));
    kill(-process->pid, SIGINT);
    expect_prompt_exit(process, 2);
    expect_no_verdict(gs_parse_json(process->out), "interrupted");
}

/* Needs unprivileged user namespaces, for a private tmpfs. */
static void a_full_file_system_leaves_a_report_that_says_so(void **) {
    build_ring("usleep(1000); if (position == 1) gs_error(\"early\")", "(none)");
    gs_write_text("fill.sh",
                  "set -e; mkdir disk; mount -t tmpfs -o size=4m tmpfs disk\n"
                  "greystate learn target -o disk/run --black-box --time 100 & learner=$!\n"
                  "until grep -qs early disk/run/report.json; do kill -0 $learner; sleep 0.1; done\n"
                  "while kill -0 $learner; do cat /dev/zero >>disk/padding || sleep 0.1; done "
                  "2>/dev/null &\n"
                  "status=0; wait $learner || status=$?; cp disk/run/report.json .; exit $status\n");
    gs_expect_status(gs_run_program("unshare", "--map-root-user", "--mount", "sh", "fill.sh"), 2);
    json_t *report = gs_read_json("report.json");
    expect_no_verdict(report, "failure");
    assert_true(
        g_regex_match_simple("disk is full|No space left", gs_json_get_string(report, "error"), 0, 0));
    assert_non_null(gs_find_reported_finding(report, "early"));
}

/* Each state is told from the next only by the distance to the end of the cycle. */
static void write_cycle_model(const char *path, int state_count) {
    g_autoptr(GString) model = g_string_new("digraph {\n__start0 -> s0\n");
    for (int i = 0; i < state_count; i++)
        g_string_append_printf(model, "s%d -> s%d [label=\"a / %d\"]\n", i, (i + 1) % state_count,
                               i + 1 == state_count);
    gs_write_text(path, gs_format_string("%s}\n", model->str));
}

static void the_suite_for_a_long_cycle_is_built_within_the_time_limit(void **state) {
    (void)state;
    write_cycle_model("cycle.dot", 6000);
    write_cycle_model("longer.dot", 6001);
    expect_prompt_exit(start_command("greystate test longer.dot cycle.dot --oracles hads --time 5"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(the_preflight_check_obeys_the_time_limit_and_sigint),
        gs_scratch_test(slow_steps_obey_the_time_limit_and_sigint),
        gs_scratch_test(verification_obeys_the_time_limit_and_sigint),
        gs_scratch_test(test_obeys_the_time_limit),
        gs_scratch_test(the_suite_for_a_long_cycle_is_built_within_the_time_limit),
        gs_scratch_test(test_shows_progress_and_fails_if_it_is_interrupted),
        gs_scratch_test(a_full_file_system_leaves_a_report_that_says_so),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
