#include "targets/build/symbolizer.h"
#include "tests/targets/built_targets.h"

static const double timeout_s = 0.2;

/* Returns the location of the timeout that `word` ends in. */
static uint64_t expect_timeout(gs_target *target, const char *word, gs_step_status expected_status) {
    uint64_t location = expect_finding(target, word, GS_HANG_LABEL)->location;
    assert_int_equal(target->last_step.status, expected_status);
    return location;
}

/* Expects `location` on the line of t.c that contains `marker`. */
static void expect_source_line(uint64_t location, const char *marker) {
    const char *source = gs_read_text("t.c");
    unsigned line_number = 1;
    for (const char *cursor = source; cursor < strstr(source, marker); cursor++)
        line_number += *cursor == '\n';
    g_autoptr(gs_symbolizer) symbolizer = gs_symbolizer_create("built");
    g_autofree char *source_location = gs_symbolizer_format_location(symbolizer, GS_VARIANT_FAST, location);
    assert_non_null(source_location);
    assert_string_equal(strrchr(source_location, ':'), gs_format_string(":%u", line_number));
}

static void each_endless_loop_has_one_location_on_its_line(void **) {
    build_harness("static volatile unsigned mode, sum, stuck = 1; static char text[64];\n"
                  "static void spin(void) { for (unsigned i = 0; i < 20000; i++) sum += i; }\n"
                  "static void print(void) { snprintf(text, sizeof text, \"%u\", sum); }",
                  "if (input == 0) mode++;\n"
                  "for (unsigned round = 0; input == 1 && round < stuck + 1; round++) {\n"
                  "if (mode == 0) for (;;) {} // first\n"
                  "if (mode == 1) while (stuck) { spin(); print(); } // second\n"
                  "if (mode == 2) while (stuck) { for (int i = 0; i < 9999; i++) sum++; spin(); } // third\n"
                  "if (mode >= 3) while (stuck) { if (mode == 3) spin(); else print(); } // fourth\n"
                  "}");
    const char *words[] = {"b", "ab", "aab", "aaab"}, *markers[] = {"first", "second", "third", "fourth"};
    uint64_t locations[G_N_ELEMENTS(words)] = {};
    for (int is_isolated = 0; is_isolated < 2; is_isolated++) {
        g_autoptr(gs_target) target =
            open_harness((gs_target_spec){.timeout_s = timeout_s, .is_isolated = is_isolated});
        target->use_full_timeout = false;
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
            uint64_t location = expect_timeout(target, words[i], GS_STEP_TIMEOUT);
            expect_source_line(location, markers[i]);
            assert_true(!is_isolated || location == locations[i]);
            locations[i] = location;
            for (int repetition = 0; repetition < 5; repetition++)
                assert_int_equal(expect_timeout(target, words[i], GS_STEP_ASSUMED_TIMEOUT), location);
        }
        target->use_full_timeout = true;
        assert_int_equal(expect_timeout(target, "aaaab", GS_STEP_TIMEOUT), locations[3]);
        assert_int_equal(target->findings.count, G_N_ELEMENTS(words));
    }
}

/* Input a hangs. Inputs b and c are slow in the same loop, and end in an output and in a finding. */
static void expect_no_second_misjudgement(void) {
    const char *words[] = {"b", "c"}, *outputs[] = {"done", "failed"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = 1});
        target->use_full_timeout = false;
        uint64_t location = expect_timeout(target, "a", GS_STEP_TIMEOUT);
        expect_source_line(location, "// hang");
        assert_int_equal(expect_timeout(target, "a", GS_STEP_ASSUMED_TIMEOUT), location);
        target->use_full_timeout = true;
        assert_string_equal(query_letters(target, words[i]), outputs[i]);
        target->use_full_timeout = false;
        assert_string_equal(query_letters(target, words[i]), outputs[i]);
    }
}

#define END_OF_SLOW_STEP " // hang\nif (input == 2) gs_error(\"failed\");\ngs_output(\"done\");"

static void a_slow_step_raises_the_shortened_timeout_in_every_later_process(void **) {
    build_harness("#include <time.h>\nstatic volatile unsigned sum;",
                  "clock_t end = clock() + (input ? 1 : 1000) * CLOCKS_PER_SEC / 8;\n"
                  "while (clock() < end) sum++;" END_OF_SLOW_STEP);
    expect_no_second_misjudgement();
}

static void a_slow_step_costs_work_units(void **) {
    build_harness("static volatile long sum;", "for (long i = 0; i < 100000000; i++) sum++;");
    for (int is_isolated = 0; is_isolated < 2; is_isolated++) {
        g_autoptr(gs_target) target =
            open_harness((gs_target_spec){.timeout_s = GS_TEST_TIMEOUT_S, .is_isolated = is_isolated});
        query_letters(target, "a");
        assert_true(target->work_units > 10'000);
    }
}

static void a_sleeping_step_raises_the_shortened_timeout(void **) {
    build_harness("", "usleep(input ? 150000 : 100000000);" END_OF_SLOW_STEP);
    expect_no_second_misjudgement();
}

static void blocking_calls_are_distinct_and_a_new_one_is_not_disturbed(void **) {
    build_harness("", "if (input == 0) pause(); // first\n"
                      "if (input == 1) { int ends[2]; pipe(ends); read(ends[0], ends, 1); } // second\n"
                      "if (input == 2) gs_output(\"%d\", usleep(100000));");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = 1});
    target->use_full_timeout = false;
    expect_source_line(expect_timeout(target, "a", GS_STEP_TIMEOUT), "// first");
    expect_source_line(expect_timeout(target, "b", GS_STEP_TIMEOUT), "// second");
    expect_timeout(target, "b", GS_STEP_ASSUMED_TIMEOUT);
    assert_string_equal(query_letters(target, "c"), "0");
    assert_int_equal(target->findings.count, 2);
}

static void no_hang_escapes_the_timeout(void **) {
    build_harness(
        "#include <fcntl.h>\n#include <pthread.h>\n#include <signal.h>\n"
        "static char buffer[1 << 20]; static sigset_t signals;\n"
        "static void block_signals(void) { sigfillset(&signals); sigprocmask(SIG_BLOCK, &signals, 0); }\n"
        "static void spin(void) { for (;;) {} }\n"
        "static void *run_thread(void *unused) { block_signals(); spin(); return 0; }",
        "int file = open(\"/dev/zero\", O_RDONLY); pthread_t thread;\n"
        "if (input == 0) for (;;) read(file, buffer, sizeof buffer); // kernel\n"
        "if (input == 1) { block_signals(); pause(); }\n"
        "if (input == 2) { pthread_create(&thread, 0, run_thread, 0); spin(); }");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = timeout_s});
    expect_source_line(expect_timeout(target, "a", GS_STEP_TIMEOUT), "// kernel");
    expect_timeout(target, "b", GS_STEP_TIMEOUT);
    expect_timeout(target, "c", GS_STEP_TIMEOUT);
}

static void each_endless_recursion_has_one_location(void **) {
    build_harness("static volatile unsigned depth; static unsigned pong(void);\n"
                  "static unsigned descend(void) { return descend() + depth; } // first\n"
                  "static unsigned ping(void) { depth++; return pong() + depth; } "
                  "static unsigned pong(void) { return ping() + depth; } // second",
                  "if (input == 0) { depth++; return; }\n"
                  "volatile char padding[16 * depth + 1]; padding[0] = 0;\n"
                  "gs_output(\"%u\", input == 1 ? descend() : depth % 2 ? ping() : pong());");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){});
    for (const char *word = "aaab"; *word; word++)
        expect_source_line(expect_finding(target, word, "crash:SIGSEGV")->location, "// first");
    for (const char *word = "aaac"; *word; word++)
        expect_source_line(expect_finding(target, word, "crash:SIGSEGV")->location, "// second");
    assert_int_equal(target->findings.count, 2);
}

static void tracing_the_comparisons_of_a_hang_takes_no_timeout(void **) {
    build_harness("static volatile int count;", "while (count != 7) {}");
    g_autoptr(gs_target) target = open_harness((gs_target_spec){.timeout_s = 10 * GS_TEST_TIMEOUT_S});
    gint64 start_time_us = g_get_monotonic_time();
    target->backend->ops->trace_comparisons(target->backend, &(gs_word){}, 0, &(size_t){});
    assert_true(g_get_monotonic_time() - start_time_us < (gint64)GS_TEST_TIMEOUT_S * G_USEC_PER_SEC);
    assert_false(gs_target_is_stopped(target) || gs_target_has_timed_out(target));
}

static gs_target_spec create_cancellable_spec(const gs_cancellation *token, bool is_isolated) {
    return (gs_target_spec){.path = "built",
                            .timeout_s = 10 * GS_TEST_TIMEOUT_S,
                            .is_isolated = is_isolated,
                            .monitor.cancellation = token};
}

static void a_cancelled_hang_leaves_no_finding_and_a_usable_target(void **) {
    build_harness("static volatile int count;", "while (input == 1) {}\ngs_output(\"%d\", ++count);");
    for (int is_isolated = 0; is_isolated < 2; is_isolated++) {
        gs_cancellation token = {};
        g_autoptr(gs_target) target = open_harness(create_cancellable_spec(&token, is_isolated));
        for (gint64 delay_us = 0; delay_us < 60'000; delay_us += 15'000) {
            token.deadline_us = g_get_monotonic_time() + delay_us;
            query_letters(target, "ab");
            assert_int_equal(target->stop_reason, GS_STOP_REQUESTED);
            token.deadline_us = 0;
            target->stop_reason = GS_RUNNING;
            assert_string_equal(query_letters(target, "aa"), "2");
        }
        assert_int_equal(target->findings.count, 0);
        assert_false(gs_target_has_timed_out(target));
    }
}

static void an_endless_gs_init_is_cancelled_or_times_out(void **) {
    build_harness("void gs_init(void) { for (;;) {} }", "");
    for (int is_isolated = 0; is_isolated < 2; is_isolated++) {
        gs_cancellation token = {.deadline_us = g_get_monotonic_time() + 100'000};
        gs_target_spec spec = create_cancellable_spec(&token, is_isolated);
        gs_fault fault = {};
        assert_null(gs_target_open_spec(&spec, &fault));
        assert_null(strstr(fault.text, "gs_init"));
        token.deadline_us = 0;
        spec.timeout_s = 0.01;
        fault = (gs_fault){};
        assert_null(gs_target_open_spec(&spec, &fault));
        assert_non_null(strstr(fault.text, "gs_init"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(each_endless_loop_has_one_location_on_its_line),
        gs_scratch_test(a_slow_step_raises_the_shortened_timeout_in_every_later_process),
        gs_scratch_test(a_slow_step_costs_work_units),
        gs_scratch_test(a_sleeping_step_raises_the_shortened_timeout),
        gs_scratch_test(blocking_calls_are_distinct_and_a_new_one_is_not_disturbed),
        gs_scratch_test(no_hang_escapes_the_timeout),
        gs_scratch_test(each_endless_recursion_has_one_location),
        gs_scratch_test(tracing_the_comparisons_of_a_hang_takes_no_timeout),
        gs_scratch_test(a_cancelled_hang_leaves_no_finding_and_a_usable_target),
        gs_scratch_test(an_endless_gs_init_is_cancelled_or_times_out),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
