/* A failed allocation in each command and in each process of a run. */
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

#include <sys/resource.h>

enum { STATE_COUNT = 100'000 };

/* ASan cannot run under a limit on the address space. */
static void skip_under_asan(void) {
    if (__has_feature(address_sanitizer))
        skip();
}

static gs_process *run_with_memory_limit(int limit_mib, const char *arguments) {
    return gs_run_shell(gs_format_string("ulimit -v %d; exec greystate %s", limit_mib * 1024, arguments));
}

static void a_model_that_does_not_fit_gives_status_2(void **) {
    skip_under_asan();
    g_autoptr(GString) model = g_string_new("digraph {\n__start0 -> s0\n");
    for (int i = 0; i < STATE_COUNT; i++)
        g_string_append_printf(model, "s%d -> s%d [label=\"a / output%d\"]\n", i, (i + 1) % STATE_COUNT, i);
    gs_write_text("model.dot", g_string_append(model, "}\n")->str);
    gs_expect_status(gs_run_shell("greystate export model.dot -o model.json && truncate -s 1G large.dot"), 0);
    static const char *const commands[] = {
        "export large.dot --format json", "export model.json -o output.dot",  "diff model.dot model.json",
        "test model.dot model.json",      "corpus export model.dot -o seeds", "learn model.json -o run"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        gs_expect_error(run_with_memory_limit(20, commands[i]), "out of memory");
    assert_false(gs_path_exists("output.dot"));
}

static void build_counter(void) {
    skip_under_asan();
    const char *source =
        gs_write_harness("counter", "static int counts[3];",
                         "counts[input]++; gs_output(\"%d\", counts[0] ^ counts[1] ^ counts[2]);");
    gs_expect_status(gs_run_greystate("build", source, "-o", "target"), 0);
}

static void a_target_whose_heap_does_not_fit_is_not_blamed(void **) {
    build_counter();
    gs_expect_error(run_with_memory_limit(500, "run target a"), "Raise the memory limit");
    gs_expect_error(run_with_memory_limit(500, "learn target -o run --fuzzer none"),
                    "Raise the memory limit");
    gs_expect_error(run_with_memory_limit(40, "build counter.c -o other"), "ran out of memory");
}

/* Returns the child of parent_pid whose command line matches `pattern`, or 0. */
static pid_t find_child(pid_t parent_pid, const char *pattern) {
    const char *parent = gs_format_string("%d", parent_pid);
    return (pid_t)g_ascii_strtoll(gs_run_program("pgrep", "-P", parent, "-f", pattern)->out, nullptr, 10);
}

static void expect_resumable_failure(bool is_worker_limited) {
    build_counter();
    gs_process *process = gs_start_process("greystate", "learn", "target", "-o", "run", "--fuzzer", "none",
                                           "--jobs", "2", "--time", "100");
    gs_wait_until(gs_assert_running(process) && gs_path_exists("run/report.json"));
    pid_t learner_pid = find_child(process->pid, "greystate learn"), limited_pid = learner_pid;
    require(learner_pid > 0);
    if (is_worker_limited)
        gs_wait_until(gs_assert_running(process) &&
                      (limited_pid = find_child(learner_pid, "greystate worker")));
    assert_int_equal(prlimit(limited_pid, RLIMIT_AS, &(struct rlimit){1 << 26, 1 << 26}, nullptr), 0);
    gs_expect_error(process, "Raise the memory limit");
    json_t *report = gs_read_json("run/report.json");
    assert_string_equal(gs_json_get_string(report, "stopped_by"), "failure");
    assert_int_equal(json_array_size(json_object_get(report, "findings")), 0);
    gs_learn_without_fuzzer("target", "run", "--resume", "--time", "0.1");
}

static void a_learner_without_memory_leaves_a_resumable_run(void **) {
    expect_resumable_failure(false);
}

static void a_worker_without_memory_leaves_a_resumable_run(void **) {
    expect_resumable_failure(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_model_that_does_not_fit_gives_status_2),
        gs_scratch_test(a_target_whose_heap_does_not_fit_is_not_blamed),
        gs_scratch_test(a_learner_without_memory_leaves_a_resumable_run),
        gs_scratch_test(a_worker_without_memory_leaves_a_resumable_run),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
