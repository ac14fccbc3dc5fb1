#include "tests/support/harnesses.h"
#include "tests/support/machines.h"

#include <signal.h>

static const char *write_lock_harness(void) {
    return gs_write_harness(
        "lock", "static int at; static unsigned noise;",
        "noise = noise * 3 + input; at = input == \"\\0\\1\\1\\2\\0\\2\"[at] ? at + 1 : 0;\n"
        "if (at == 6) gs_error(\"open\"); gs_output(at ? \"click\" : \"clunk\");");
}

/* A target with an unbounded state space. */
static const char *write_unbounded_harness(void) {
    return gs_write_harness(
        "endless", "static int depth;",
        "depth += input == 0; depth -= input == 1 && depth; if (input == 2) gs_output(\"%d\", depth == 0);");
}

static void every_abnormal_termination_is_a_finding(void **state) {
    (void)state;
    gs_write_harness(
        "t",
        "static int n; static int *volatile nowhere; static volatile int zero;\n"
        "static int dive(volatile int *up) { volatile int here[64] = {*up}; return dive(here) + here[1]; }",
        "if (input == 0 && n < 7) n++;\nif (input != 1) return;\n"
        "if (n == 1) *nowhere = 1;\nif (n == 2) gs_output(\"%d\", *nowhere);\nif (n == 3) assert(zero);\n"
        "if (n == 4) exit(3);\nif (n == 5) dive(&zero);\nif (n == 6) gs_output(\"%d\", n / zero);\n"
        "if (n == 7) { void *volatile p = malloc(1); free(p); free(p); }");
    json_t *report = gs_learn_without_fuzzer("t.c", "run");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    static const char *const labels[] = {"crash:SIGSEGV", "crash:SIGSEGV", "crash:SIGABRT", "exit:3",
                                         "crash:SIGSEGV", "crash:SIGFPE",  "crash:SIGABRT"};
    const json_t *findings = json_object_get(report, "findings");
    assert_int_equal(json_array_size(findings), G_N_ELEMENTS(labels));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        assert_string_equal(gs_json_get_string(finding, "label"),
                            labels[json_array_size(json_object_get(finding, "inputs")) - 2]);
        assert_true(json_is_true(json_object_get(finding, "learned")));
        assert_true(json_is_true(json_object_get(finding, "confirmed")));
        assert_contains(gs_read_text(gs_format_string("run/%s", gs_json_get_string(finding, "file"))),
                        gs_json_get_string(finding, "label"));
    }
    assert_contains(gs_json_get_string(gs_find_reported_finding(report, "exit:3"), "place"),
                    "gs_step at t.c:");
}

static void the_same_seed_reproduces_a_run(void **state) {
    (void)state;
    json_t *first_report = gs_learn_without_fuzzer(write_lock_harness(), "one", "--seed", "5"),
           *second_report = gs_learn_without_fuzzer("lock.c", "two", "--seed", "5");
    assert_string_equal(gs_json_get_string(first_report, "verdict"), "tested");
    assert_int_equal(gs_json_get_integer(first_report, "states"), 7);
    assert_string_equal(gs_read_text("one/model.dot"), gs_read_text("two/model.dot"));
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(first_report, "open")),
                        "a b b c a c");
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(second_report, "open")),
                        "a b b c a c");
    static const char *const count_keys[] = {"resets", "steps", "oracles"};
    for (size_t i = 0; i < G_N_ELEMENTS(count_keys); i++)
        assert_true(json_equal(json_object_get(first_report, count_keys[i]),
                               json_object_get(second_report, count_keys[i])));
}

/* The learner yields to the engine several times in one refinement of a model of this size. */
static void a_large_model_file_is_learned_with_one_job_and_with_two(void **state) {
    (void)state;
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){1}, 600, 6, 3);
    gs_fault fault = {};
    require(gs_mealy_save(machine, "large.dot", &fault));
    for (int job_count = 1; job_count <= 2; job_count++) {
        const char *run = gs_format_string("run%d", job_count);
        gs_learn_without_fuzzer("large.dot", run, "--jobs", gs_format_string("%d", job_count));
        gs_expect_status(gs_run_greystate("diff", "large.dot", gs_format_string("%s/model.dot", run)), 0);
    }
}

static void an_earlier_run_is_never_overwritten(void **state) {
    (void)state;
    gs_write_harness("t", "", "gs_output(\"%u\", input);");
    gs_expect_error(gs_run_greystate("learn", "t.c", "-o", "run", "--oracles", "w,nonesuch"),
                    "no oracle \"nonesuch\"");
    assert_false(gs_path_exists("run"));
    gs_learn_without_fuzzer("t.c", "run");
    const char *report = gs_read_text("run/report.json");
    gs_expect_error(gs_run_greystate("learn", "t.c", "-o", "run"), "--resume");
    assert_string_equal(gs_read_text("run/report.json"), report);
    gs_write_text("notes/model.dot", "mine");
    gs_expect_error(gs_run_greystate("learn", "t.c", "-o", "notes", "--resume"), "holds other files");
    gs_expect_error(gs_run_greystate("learn", "t.c", "-o", "t.c/run"), "cannot make the directory");
}

static void an_interrupt_writes_the_current_model(void **state) {
    (void)state;
    gs_process *learner =
        gs_start_process("greystate", "learn", write_unbounded_harness(), "-o", "run", "--fuzzer", "none");
    gs_wait_until(gs_path_exists("run/model.dot"));
    kill(-learner->pid, SIGINT);
    gs_expect_status(gs_wait_for_exit(learner), 0);
    json_t *report = gs_read_json("run/report.json");
    assert_string_equal(gs_json_get_string(report, "stopped_by"), "interrupted");
    assert_true(gs_json_get_integer(report, "states") > 10);
    gs_expect_status(gs_run_greystate("diff", "run/model.dot", "run/model.dot"), 0);
}

static void a_run_that_exceeds_its_memory_limit_writes_its_model(void **state) {
    (void)state;
    gs_write_harness(
        "t", "static unsigned n; static char ballast[8000];",
        "n = n * 3 + input + 1; ballast[n % 8000] = 1; gs_output(\"%u\", n * 2654435761U >> 30);");
    json_t *report = gs_learn_without_fuzzer("t.c", "run", "--memory", "40M");
    assert_string_equal(gs_json_get_string(report, "stopped_by"), "memory");
    assert_string_equal(gs_json_get_string(report, "verdict"), "incomplete");
    assert_true(gs_path_exists("run/model.dot"));
}

static const char *write_device_script(void) {
    gs_write_text("device.sh",
                  "n=0; while read i; do case $i in up) n=$(((n + 1) % 4));; reset) n=0;; esac; echo "
                  "$((n == 3)); done");
    return "sh device.sh";
}

static void the_model_is_independent_of_the_job_count(void **state) {
    (void)state;
    gs_expect_status(gs_run_greystate("learn", "--exec", write_device_script(), "--inputs", "up,look", "-o",
                                      "one", "--jobs", "1"),
                     0);
    gs_expect_status(gs_run_greystate("learn", "--exec", write_device_script(), "--inputs", "up,look", "-o",
                                      "four", "--jobs", "4"),
                     0);
    assert_int_equal(gs_json_get_integer(gs_read_json("four/report.json"), "states"), 4);
    /* The last line has the depth of the suite, which differs. */
    const char *model = gs_read_text("one/model.dot");
    assert_memory_equal(model, gs_read_text("four/model.dot"),
                        (size_t)(strstr(model, "// greystate") - model));
}

static void ranks_under_mpirun_are_workers(void **state) {
    (void)state;
    if (!gs_path_exists(GS_BUILD_DIR "/lib/greystate/mpi.so"))
        fail_msg("mpi.so was not built: install libopenmpi-dev and openmpi-bin, and configure again");
    const char *mpirun =
        "mpirun -n 3 --oversubscribe --bind-to none --allow-run-as-root --mca btl self,vader "
        "--mca oob_tcp_if_include lo -x ASAN_OPTIONS=detect_leaks=0 greystate learn";
    gs_expect_status(
        gs_run_shell(gs_format_string("%s %s -o grey --fuzzer none --time 2", mpirun, write_lock_harness())),
        0);
    json_t *report = gs_read_json("grey/report.json");
    assert_int_equal(gs_json_get_integer(report, "jobs"), 3);
    assert_non_null(gs_find_reported_finding(report, "open"));
    gs_write_text("inputs/up", "up");
    gs_write_text("inputs/look", "look");
    gs_expect_status(gs_run_shell(gs_format_string("%s --exec '%s' --inputs @inputs -o black", mpirun,
                                                   write_device_script())),
                     0);
    assert_int_equal(gs_json_get_integer(gs_read_json("black/report.json"), "states"), 4);
    assert_contains(gs_run_shell(gs_format_string("%s lock.c -o grey", mpirun))->err, "already holds a run");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(every_abnormal_termination_is_a_finding),
        gs_scratch_test(the_same_seed_reproduces_a_run),
        gs_scratch_test(a_large_model_file_is_learned_with_one_job_and_with_two),
        gs_scratch_test(an_earlier_run_is_never_overwritten),
        gs_scratch_test(an_interrupt_writes_the_current_model),
        gs_scratch_test(a_run_that_exceeds_its_memory_limit_writes_its_model),
        gs_scratch_test(the_model_is_independent_of_the_job_count),
        gs_scratch_test(ranks_under_mpirun_are_workers),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
