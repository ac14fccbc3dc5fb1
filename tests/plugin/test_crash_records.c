/* Tests the drivers' crash records and timeouts, with the real fuzzers and no learner. */
#include "base/file.h"
#include "corpus_tools/codec.h"
#include "plugin/crash_reader.h"
#include "plugin/shared_model/paths.h"
#include "tests/support/fuzzers.h"

#include <signal.h>

#define STOCK_FUZZER_ENV "GREYSTATE_NO_LEARNER=1", "GREYSTATE_RUN=run"
#define RESET_FUNCTION "void gs_reset(void) { srand(1); }\n"

/* The harness has the inputs 0 to 7. Each fails only after an input 0, so that no seed does. is_first(NAME)
 * is true once in all processes. */
static void build_target(const char *declarations, const char *step_body, const char *option) {
    gs_build_test_target(
        gs_format_string(
            "#include <greystate/harness.h>\n"
            "#include <assert.h>\n#include <fcntl.h>\n#include <pthread.h>\n#include <signal.h>\n"
            "#include <stdlib.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n"
            "#define is_first(name) (open(name, O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0)\n"
            "const gs_input gs_inputs[] = {{\"a\"}, {\"b\"}, {\"c\"}, {\"d\"}, {\"e\"}, {\"f\"}, {\"g\"}, "
            "{\"h\"}, {0}};\n"
            "static int is_armed;\n"
            "static volatile int *volatile null_pointer;\n"
            "#define srand(seed) (is_armed = 0, srand(seed))\n"
            "%s\n"
            "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
            "    if (!is_armed) { is_armed = input == 0; return; }\n"
            "    %s\n"
            "}\n",
            declarations, step_body),
        option);
}

static void reset_run_directory(void) {
    gs_directory_remove("run");
    gs_expect_status(gs_run_shell("rm -f marker-* && mkdir -p run/fuzzer"), 0);
}

/* Returns the number of crashes in "run" with status and label; of those that drivers recorded, unless status
 * is GS_STEP_ASSUMED_TIMEOUT. Their reports must contain report_part, which may be nullptr. */
static size_t count_crashes(gs_step_status status, const char *label, const char *report_part) {
    g_autoptr(gs_crash_reader) reader = gs_crash_reader_create("run", nullptr);
    gs_crash_reader_scan(reader);
    size_t count = 0;
    for (gs_fuzzer_crash crash; gs_crash_reader_read_next(reader, &crash);) {
        if (crash.status != status || !g_pattern_match_simple(label, crash.label) ||
            (!crash.is_label_exact && status != GS_STEP_ASSUMED_TIMEOUT))
            continue;
        if (report_part)
            assert_contains(crash.report, report_part);
        count++;
    }
    return count;
}

static size_t count_findings(const char *label) {
    return count_crashes(GS_STEP_FINDING, label, nullptr);
}

static uint64_t get_execution_count(gs_fuzzer_pool *pool) {
    return gs_poll_test_fuzzers(pool).execution_count;
}

/* For a harness in which the inputs 1 to 4 fail. */
static void expect_executed_prefixes_end_at_the_failure(void) {
    gs_codec codec;
    gs_codec_init(&codec, 8, nullptr);
    g_autoptr(gs_crash_reader) reader = gs_crash_reader_create("run", nullptr);
    gs_crash_reader_scan(reader);
    for (gs_fuzzer_crash crash; gs_crash_reader_read_next(reader, &crash);) {
        if (!crash.is_label_exact || crash.status != GS_STEP_FINDING)
            continue;
        gs_decoder decoder = gs_decoder_create(&codec, crash.input, crash.input_size);
        bool is_armed = false, has_failed = false;
        for (gs_record record; !has_failed && gs_decode_record(&decoder, &record);) {
            has_failed = is_armed && record.input >= 1 && record.input <= 4;
            is_armed |= record.input == 0;
        }
        assert_true(has_failed);
        assert_int_equal(crash.executed_size, decoder.cursor - crash.input);
    }
}

static void each_finding_has_one_record_in_every_reset_mode(void **state) {
    (void)state;
    static const char *const builds[][2] = {{"", nullptr}, {RESET_FUNCTION, nullptr}, {"", "--fork"}};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        build_target(builds[i][0],
                     "if (input == 1) null_pointer[0] = 1;\n"
                     "if (input == 2) gs_output(\"%d\", null_pointer[1]);\n"
                     "if (input == 3) gs_error(\"error_3\");\n"
                     "assert(input != 4);",
                     builds[i][1]);
        for (gs_fuzzer_kind kind = GS_FUZZER_AFL; kind <= GS_FUZZER_LIBFUZZER; kind++) {
            reset_run_directory();
            g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(kind, 1, 0);
            gs_wait_until(get_execution_count(pool) > 200 && count_findings("*") >= 4);
            gs_fuzzer_pool_stop(pool);
            assert_int_equal(count_findings("crash:SIGSEGV"), 2);
            assert_int_equal(count_findings("error_3"), 1);
            assert_int_equal(count_crashes(GS_STEP_FINDING, "crash:SIGABRT", "input != 4"), 1);
            expect_executed_prefixes_end_at_the_failure();
        }
    }
}

static void single_crash_without_handler_is_recorded(void **state) {
    (void)state;
    build_target(RESET_FUNCTION "static void *crash(void *unused) { __builtin_trap(); }",
                 "pthread_t thread;\n"
                 "if (input == 1 && is_first(\"marker-1\")) raise(SIGKILL);\n"
                 "if (input == 2 && is_first(\"marker-2\")) syscall(SYS_exit_group, 99);\n"
                 "if (input == 3 && is_first(\"marker-3\")) raise(SIGUSR2);\n"
                 "if (input == 4 && is_first(\"marker-4\"))\n"
                 "    pthread_create(&thread, 0, crash, 0), pthread_join(thread, 0);",
                 nullptr);
    for (gs_fuzzer_kind kind = GS_FUZZER_AFL; kind <= GS_FUZZER_LIBFUZZER; kind++) {
        reset_run_directory();
        g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(kind, 1, 30);
        gs_wait_until(get_execution_count(pool) && count_findings("*") >= 4);
        assert_int_equal(count_findings("crash:SIGKILL"), 1);
        assert_int_equal(count_findings("exit:99"), 1);
        assert_int_equal(count_findings("crash:SIGUSR2"), 1);
        assert_int_equal(count_findings("crash:SIGILL") + count_findings("crash:SIGTRAP"), 1);
    }
}

/* There are more labels than coverage slots, so the fuzzers save only some. */
static void findings_beyond_the_coverage_slots_are_recorded(void **state) {
    (void)state;
    build_target("static unsigned hash;",
                 "hash = hash * 31 + input;\n"
                 "if (input == 7) gs_error(\"error_%u\", hash % 2500);",
                 nullptr);
    g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(GS_FUZZER_LIBFUZZER, 1, 0);
    gs_wait_until(get_execution_count(pool) && gs_count_files("run/" GS_CRASH_RECORD_DIRECTORY "/*") > 2200);
    gs_fuzzer_pool_request_stop(pool);
    gs_wait_until(gs_poll_test_fuzzers(pool).running_count == 0);
    assert_true(count_findings("error_*") > 2200);
}

static void sanitizer_finding_is_recorded_with_its_report(void **state) {
    (void)state;
    build_target(RESET_FUNCTION,
                 "volatile char *block = malloc(7);\n"
                 "if (input == 1 && is_first(\"marker-1\")) block[7] = 1;\n"
                 "free((char *)block);",
                 "--sanitize");
    const char *label = "crash:heap-buffer-overflow";
    for (gs_fuzzer_kind kind = GS_FUZZER_AFL; kind <= GS_FUZZER_LIBFUZZER; kind++) {
        reset_run_directory();
        g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(kind, 1, 0);
        gs_wait_until(get_execution_count(pool) && gs_path_exists("marker-1"));
        gs_wait_until(count_findings(label));
        gs_fuzzer_pool_stop(pool);
        assert_int_equal(count_crashes(GS_STEP_FINDING, label, nullptr), 1);
    }
    reset_run_directory();
    assert_int_not_equal(gs_run_program("env", STOCK_FUZZER_ENV, "target/libfuzzer")->status, 0);
    assert_int_equal(count_crashes(GS_STEP_FINDING, label, nullptr), 1);
    assert_int_equal(gs_count_files("crash-*"), 1);
}

static gs_process *run_stock_libfuzzer(const char *failure) {
    reset_run_directory();
    gs_process *process = gs_run_program("env", STOCK_FUZZER_ENV, gs_format_string("FAILURE=%s", failure),
                                         "target/libfuzzer", "-artifact_prefix=run/");
    assert_int_not_equal(process->status, 0);
    return process;
}

static void stock_libfuzzer_records_the_crash_that_stops_it(void **state) {
    (void)state;
    build_target(RESET_FUNCTION "static void *crash(void *unused) { *null_pointer = 1; return 0; }",
                 "pthread_t thread;\n"
                 "switch (*getenv(\"FAILURE\")) {\n"
                 "case 'e': gs_error(\"error_1\");\n"
                 "case 's': *null_pointer = 1; break;\n"
                 "case 'a': raise(SIGABRT); break;\n"
                 "case 't': pthread_create(&thread, 0, crash, 0), pthread_join(thread, 0); break;\n"
                 "case 'k': raise(SIGKILL);\n"
                 "}",
                 nullptr);
    static const char *const cases[][2] = {{"error", "error_1"},
                                           {"segfault", "crash:SIGSEGV"},
                                           {"abort", "crash:SIGABRT"},
                                           {"thread", "crash:SIGSEGV"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        run_stock_libfuzzer(cases[i][0]);
        assert_int_equal(count_findings(cases[i][1]), 1);
        assert_int_equal(gs_count_files("run/" GS_CRASH_RECORD_DIRECTORY "/*"), 1);
        assert_int_equal(gs_count_files("run/crash-*"), 1);
    }
    gs_expect_status(run_stock_libfuzzer("kill"), 128 + SIGKILL);
    assert_int_equal(count_crashes(GS_STEP_ASSUMED_TIMEOUT, "crash", nullptr), 1);
}

static void short_timeout_detects_loops_and_blocked_steps(void **state) {
    (void)state;
    static const char *const hanging_steps[] = {"while (input == 1) null_pointer = 0;",
                                                "if (input == 1) pause();"};
    for (size_t i = 0; i < G_N_ELEMENTS(hanging_steps); i++) {
        build_target("", hanging_steps[i], nullptr);
        for (gs_fuzzer_kind kind = GS_FUZZER_AFL; kind <= GS_FUZZER_LIBFUZZER; kind++) {
            reset_run_directory();
            g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(kind, 1, 0.03);
            gs_wait_until(get_execution_count(pool) && count_crashes(GS_STEP_TIMEOUT, "hang", nullptr) &&
                          gs_count_files(kind == GS_FUZZER_AFL ? "run/fuzzer/afl/*/hangs/id*"
                                                               : "run/fuzzer/crashes/timeout-*"));
            uint64_t execution_count = get_execution_count(pool);
            gs_wait_until(get_execution_count(pool) > execution_count + 20);
            assert_int_equal(gs_count_files("run/fuzzer/afl/*/crashes/id*"), 0);
            assert_int_equal(count_findings("*"), 0);
        }
    }
}

/* Every seed takes longer than afl-fuzz's own timeout. */
static void sidecar_timeout_overrides_the_timeout_of_afl(void **state) {
    (void)state;
    build_target("void gs_reset(void) { srand(1); usleep(20000); }", "gs_error(\"error_1\");", nullptr);
    reset_run_directory();
    gs_process *afl = gs_start_process(GS_AFL_ENV, GS_AFL_MUTATOR_ENV, STOCK_FUZZER_ENV, "AFL_FAST_CAL=1",
                                       "GREYSTATE_OPTIONS=--jobs 1 --timeout 0.5m", "afl-fuzz", "-i",
                                       "target/seeds", "-o", "out", "-t", "5", "--", "target/afl");
    gs_wait_until(gs_assert_running(afl) && count_findings("error_1"));
    gs_expect_status(gs_interrupt_process(afl), 0);
    assert_int_equal(gs_count_files("out/default/hangs/id*"), 0);
}

static void step_above_the_default_timeout_is_no_hang(void **state) {
    (void)state;
    build_target("", "if (is_first(\"marker-1\")) usleep(1200000), gs_error(\"returned\");", nullptr);
    for (gs_fuzzer_kind kind = GS_FUZZER_AFL; kind <= GS_FUZZER_LIBFUZZER; kind++) {
        reset_run_directory();
        g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(kind, 1, 30);
        gs_wait_until(get_execution_count(pool) && count_findings("returned"));
        assert_int_equal(count_crashes(GS_STEP_TIMEOUT, "*", nullptr) +
                             count_crashes(GS_STEP_ASSUMED_TIMEOUT, "*", nullptr),
                         0);
    }
}

static void pool_stops_during_a_hang_and_resumes(void **state) {
    (void)state;
    build_target("", "if (is_first(\"marker-1\")) pause();", nullptr);
    for (gs_fuzzer_kind kind = GS_FUZZER_AFL; kind <= GS_FUZZER_LIBFUZZER; kind++) {
        reset_run_directory();
        gs_fuzzer_pool *hanging_pool = gs_start_test_fuzzers(kind, 1, 600);
        gs_wait_until(get_execution_count(hanging_pool) && gs_path_exists("marker-1"));
        gint64 start_time_us = g_get_monotonic_time();
        gs_fuzzer_pool_destroy(hanging_pool);
        assert_in_range(g_get_monotonic_time() - start_time_us, 0, 10 * G_USEC_PER_SEC);
        g_autoptr(gs_crash_reader) reader = gs_crash_reader_create("run", nullptr);
        assert_false(gs_crash_reader_scan(reader));
        g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(kind, 1, 600);
        gs_wait_until(get_execution_count(pool) > 100);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(each_finding_has_one_record_in_every_reset_mode),
        gs_scratch_test(single_crash_without_handler_is_recorded),
        gs_scratch_test(findings_beyond_the_coverage_slots_are_recorded),
        gs_scratch_test(sanitizer_finding_is_recorded_with_its_report),
        gs_scratch_test(stock_libfuzzer_records_the_crash_that_stops_it),
        gs_scratch_test(short_timeout_detects_loops_and_blocked_steps),
        gs_scratch_test(sidecar_timeout_overrides_the_timeout_of_afl),
        gs_scratch_test(step_above_the_default_timeout_is_no_hang),
        gs_scratch_test(pool_stops_during_a_hang_and_resumes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
