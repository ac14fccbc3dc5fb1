/* The benchmark script's statistics, and the check of include layering. */
#include "tests/support/process.h"

#define BENCH GS_SOURCE_DIR "/bench/programs.py"

static void save_result(const char *program, const char *tool_name, int seed, const char *findings) {
    gs_write_text(gs_format_string("results/%s.%s.%d.json", program, tool_name, seed),
                  gs_format_string("{\"format\": 1, \"program\": \"%s\", \"contender\": \"%s\", \"seed\": %d,"
                                   " \"settings\": \"\", \"seconds\": 60, \"findings\": {%s}}",
                                   program, tool_name, seed, findings));
}

static const char *render_result_tables(void) {
    return gs_expect_status(gs_run_shell("'" BENCH "' -o results | tr -s ' '"), 0)->out;
}

static void times_are_compared_on_the_same_labels_by_median_and_geometric_mean(void **state) {
    (void)state;
    for (int seed = 1; seed <= 3; seed++) {
        save_result("a&b", "libfuzzer", seed, "\"x\": 1, \"y\": 10");
        save_result("a&b", "learn", seed,
                    seed == 3 ? "\"x\": 1" : gs_format_string("\"x\": %d, \"y\": 1, \"z\": 50", seed));
    }
    save_result("c", "libfuzzer", 1, "\"x\": 20");
    save_result("c", "learn", 1, "\"x\": 1");
    assert_contains(render_result_tables(),
                    "| a&b | 10 | 0.2 |\n| c | 20 | 0.05 |\n| Geometric mean | | 0.1 |");
    assert_contains(gs_read_text("results/findings.svg"), ">a&amp;b<");
    save_result("c", "learn", 1, "\"other\": 1");
    assert_contains(render_result_tables(), "| Geometric mean | | never |");
}

static void greystate_and_both_baselines_run_until_the_known_finding(void **state) {
    (void)state;
    gs_write_text("known", "\xef\xbb\xbf turnstile 1 6 \r\n\r\n");
    gs_expect_status(gs_start_process(BENCH, GS_SOURCE_DIR "/targets/examples/turnstile.c", "--build",
                                      GS_BUILD_DIR, "-o", "results", "-c", "learn --fuzzer none", "-c",
                                      "libfuzzer", "-c", "afl", "--seeds=1", "--cores=1", "--known=known",
                                      "--stop=findings", "--rebuild"),
                     0);
    assert_contains(render_result_tables(), "| Program | afl | learn | libfuzzer |");
    assert_contains(render_result_tables(), "| Total | 1 | 1 | 1 |");
}

static void an_include_from_a_higher_layer_is_reported(void **state) {
    (void)state;
    gs_write_text("model/a.c", "#include \"model/a.h\"\n#include <sys/wait.h>\n");
    gs_write_text("oracle/b.c", "#include \"model/a.h\"\n");
    gs_expect_status(gs_start_process(GS_SOURCE_DIR "/scripts/check_includes.py", "."), 0);
    gs_write_text("model/a.h", "\n#include \"oracle/b.h\"\n");
    assert_contains(
        gs_expect_status(gs_start_process(GS_SOURCE_DIR "/scripts/check_includes.py", "."), 1)->err,
        "model/a.h:2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(times_are_compared_on_the_same_labels_by_median_and_geometric_mean),
        gs_scratch_test(greystate_and_both_baselines_run_until_the_known_finding),
        gs_scratch_test(an_include_from_a_higher_layer_is_reported),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
