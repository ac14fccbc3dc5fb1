/* `exhaustive` is a proof. Each target here stores a modulo-3 counter in a different kind of storage. Either
 * snapshots capture it, or the verdict is not `exhaustive`. The model must be correct in both cases. */
#include "tests/support/harnesses.h"

#define SNAPSHOT_REASON "state is in its own variables and heap"

static const char *write_counter_harness(const char *declarations, const char *counter) {
    return gs_write_harness(
        "t", declarations,
        gs_format_string("if (input == 0 && (%s = (%s + 1) %% 3) == 0) gs_output(\"third\");", counter,
                         counter));
}

static void expect_reset_mode(const char *target, const char *expected_mode, const char *expected_reason,
                              json_int_t expected_state_count) {
    json_t *report = gs_learn_without_fuzzer(target, "run");
    const json_t *reset = json_object_get(report, "reset");
    assert_string_equal(gs_json_get_string(reset, "mode"), expected_mode);
    assert_contains(gs_json_get_string(reset, "reason"), expected_reason);
    assert_string_equal(gs_json_get_string(report, "verdict"),
                        strcmp(expected_mode, "snapshot") == 0 ? "exhaustive" : "tested");
    assert_int_equal(gs_json_get_integer(report, "states"), expected_state_count);
}

static void a_heap_block_is_captured(void **state) {
    (void)state;
    expect_reset_mode(
        write_counter_harness("static int *block; void gs_init(void) { block = calloc(9, sizeof *block); }",
                              "block[8]"),
        "snapshot", SNAPSHOT_REASON, 3);
}

static void a_function_s_static_variable_is_captured(void **state) {
    (void)state;
    expect_reset_mode(
        write_counter_harness("static int *count(void) { static int n; return &n; }", "*count()"), "snapshot",
        SNAPSHOT_REASON, 3);
}

static void uninitialised_memory_holds_no_state(void **state) {
    (void)state;
    expect_reset_mode(
        gs_write_harness(
            "t",
            "static int stale(unsigned n) { volatile int slot[4]; int old = slot[1]; slot[1] = n; "
            "return old; }",
            "int *block = malloc(64); gs_output(\"%d %d\", block[7], stale(input));\n"
            "block[7] = input; free(block);"),
        "snapshot", SNAPSHOT_REASON, 1);
}

static void a_thread_local_disables_snapshots(void **state) {
    (void)state;
    expect_reset_mode(
        write_counter_harness("static _Thread_local int n; void gs_reset(void) { n = 0; }", "n"), "gs_reset",
        "thread-local variable n", 3);
}

static void rand_disables_snapshots(void **state) {
    (void)state;
    expect_reset_mode(
        gs_write_harness(
            "t", "static int first; void gs_init(void) { srand(1); first = rand(); srand(1); }",
            "if (input == 0) { if (rand() == first) gs_output(\"first\"); } if (input == 1) srand(1);"),
        "fork", "rand", 2);
}

static void file_io_disables_snapshots(void **state) {
    (void)state;
    gs_write_text("letters", "xy");
    expect_reset_mode(
        gs_write_harness("t",
                         "static FILE *file; void gs_reset(void) { if (file) fclose(file); file = "
                         "fopen(\"letters\", \"r\"); }",
                         "if (input == 0) gs_output(\"%d\", getc(file));"),
        "gs_reset", "may keep state", 3);
}

static void a_shared_library_disables_snapshots(void **state) {
    (void)state;
    gs_write_text("library.c", "static int n; int *count(void) { return &n; }");
    gs_expect_status(gs_run_program("clang-22", "-shared", "-fPIC", "library.c", "-o", "libcount.so"), 0);
    g_autofree char *working_directory = g_get_current_dir();
    gs_expect_status(
        gs_run_greystate(
            "build",
            write_counter_harness("int *count(void); void gs_reset(void) { *count() = 0; }", "*count()"),
            "-o", "built", "--", "-L.", "-lcount", gs_format_string("-Wl,-rpath,%s", working_directory)),
        0);
    expect_reset_mode("built", "gs_reset", "it uses count", 3);
}

static void inline_assembly_disables_snapshots(void **state) {
    (void)state;
    expect_reset_mode(
        write_counter_harness("static int n; void gs_reset(void) { __asm__ volatile(\"nop\"); n = 0; }", "n"),
        "gs_reset", "inline assembly", 3);
}

static void a_constructor_that_allocates_keeps_snapshots(void **state) {
    (void)state;
    expect_reset_mode(
        write_counter_harness(
            "static int *n; __attribute__((constructor)) static void early(void) { n = malloc(4); *n = 0; }\n"
            "void gs_reset(void) { *n = 0; }",
            "*n"),
        "snapshot", SNAPSHOT_REASON, 3);
}

static void an_sscanf_that_allocates_disables_snapshots(void **state) {
    (void)state;
    expect_reset_mode(
        gs_write_harness(
            "t", "void gs_reset(void) {}",
            "char *word; sscanf(\"one two\", \"%ms\", &word); gs_output(\"%s\", word); free(word);"),
        "gs_reset", "sscanf", 1);
}

static void a_slow_step_that_resembles_a_hang_is_not_reported_as_one(void **state) {
    (void)state;
    gs_write_harness(
        "t", "#include <unistd.h>\nstatic int n; void gs_reset(void) { n = 0; }",
        "if (input == 0 && n < 2) n++;\nif (input == 1 && n == 0) pause();\n"
        "if (input == 1 && n == 2) { n++; usleep(100000); }\nif (input == 1 && n == 3) gs_error(\"late\");");
    json_t *report =
        gs_learn_without_fuzzer("t.c", "run", "--timeout", "0.2", "--black-box", "--oracles", "w");
    assert_string_equal(gs_json_get_string(report, "verdict"), "tested");
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(report, "hang")), "b");
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(report, "late")), "a a b");
    assert_true(json_is_true(json_object_get(gs_find_reported_finding(report, "hang"), "confirmed")));
}

static void a_hang_prevents_the_exhaustive_verdict(void **state) {
    (void)state;
    json_t *report = gs_learn_without_fuzzer(
        gs_write_harness("t", "static int n;", "if (input == 0) n = 1; if (n && input == 1) for (;;) {}"),
        "run", "--timeout", "0.1");
    assert_string_equal(gs_json_get_string(report, "verdict"), "tested");
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(report, "hang")), "a b");
    assert_null(json_object_get(report, "unreachable"));
}

static void a_large_finite_state_space_is_learned_exhaustively(void **state) {
    (void)state;
    json_t *report = gs_learn_without_fuzzer(
        gs_write_harness("t", "static int x, y;",
                         "if (input == 0) x = (x + 1) % 100; if (input == 1) y = (y + 1) % 101;\n"
                         "if (input == 2 && x == 0 && y == 0) gs_output(\"home\");"),
        "run");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_int_equal(gs_json_get_integer(report, "states"), 100 * 101);

    const char *proven_model = gs_read_text("run/model.dot");
    report = gs_learn_without_fuzzer("t.c", "run", "--resume", "--time", "0.001");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_string_equal(gs_read_text("run/model.dot"), proven_model);
    gs_write_text("never.ltl", "G !out(\"home\")\n");
    gs_expect_status(gs_run_greystate("learn", "t.c", "-o", "run", "--resume", "--oracles", "random-walk",
                                      "--fuzzer", "none", "--time", "0.1", "--ltl", "never.ltl"),
                     1);
    assert_string_equal(gs_read_text("run/model.dot"), proven_model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_heap_block_is_captured),
        gs_scratch_test(a_function_s_static_variable_is_captured),
        gs_scratch_test(uninitialised_memory_holds_no_state),
        gs_scratch_test(a_thread_local_disables_snapshots),
        gs_scratch_test(rand_disables_snapshots),
        gs_scratch_test(file_io_disables_snapshots),
        gs_scratch_test(a_shared_library_disables_snapshots),
        gs_scratch_test(inline_assembly_disables_snapshots),
        gs_scratch_test(a_constructor_that_allocates_keeps_snapshots),
        gs_scratch_test(an_sscanf_that_allocates_disables_snapshots),
        gs_scratch_test(a_slow_step_that_resembles_a_hang_is_not_reported_as_one),
        gs_scratch_test(a_hang_prevents_the_exhaustive_verdict),
        gs_scratch_test(a_large_finite_state_space_is_learned_exhaustively),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
