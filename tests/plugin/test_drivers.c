/* Tests both drivers with the real fuzzers and their tools, without a learner. */
#include "base/file.h"
#include "corpus_tools/codec.h"
#include "plugin/driver_linker.h"
#include "plugin/model_writer.h"
#include "plugin/shared_model/paths.h"
#include "plugin/shared_model/state_statistics.h"
#include "targets/build/manifest.h"
#include "tests/support/fuzzers.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#define NO_LEARNER "GREYSTATE_NO_LEARNER=1"

/* Three findings, two of which have the same label. */
#define FAULTY_HARNESS_SOURCE                                                                                \
    "#include <greystate/harness.h>\n"                                                                       \
    "#include <stdlib.h>\n"                                                                                  \
    "const gs_input gs_inputs[] = {{\"up\"}, {\"left\"}, {\"right\"}, {\"shout\"}, {0}};\n"                  \
    "static int height;\n"                                                                                   \
    "static int *volatile nowhere;\n"                                                                        \
    "__attribute__((noinline)) void fall_left(void) { nowhere[0] = 1; }\n"                                   \
    "__attribute__((noinline)) void fall_right(void) { nowhere[1] = 2; }\n"                                  \
    "__attribute__((noinline)) void cry(void) { gs_error(\"too high\"); }\n"                                 \
    "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"                                     \
    "    if (input == 0) height++;\n"                                                                        \
    "    else if (height < 3) height = 0;\n"                                                                 \
    "    else if (input == 1) fall_left();\n"                                                                \
    "    else if (input == 2) fall_right();\n"                                                               \
    "    else cry();\n"                                                                                      \
    "}\n"

static const char snapshot_harness_source[] = FAULTY_HARNESS_SOURCE;
static const char gs_reset_harness_source[] =
    FAULTY_HARNESS_SOURCE "void gs_reset(void) { height = 0; srand(1); }\n";

static void build_with_reset_mode(gs_reset_mode mode) {
    gs_build_test_target(mode == GS_RESET_BY_HARNESS ? gs_reset_harness_source : snapshot_harness_source,
                         mode == GS_RESET_BY_FORK ? "--fork" : nullptr);
    gs_fault fault = {};
    g_autoptr(gs_manifest) manifest = gs_manifest_read("target", &fault);
    assert_int_equal(manifest->reset_mode, mode);
}

static void assert_three_findings(const char *pattern) {
    assert_int_equal(gs_count_files(pattern), 3);
    unsigned segfault_count = 0;
    for (size_t i = 0; i < 3; i++) {
        gs_process *process = gs_run_program("target/afl", gs_get_matching_file(pattern, i));
        if (process->status == 128 + SIGSEGV)
            segfault_count++;
        else
            assert_contains(gs_expect_status(process, 128 + SIGABRT)->err, "finding: too high");
    }
    assert_int_equal(segfault_count, 2);
}

static void assert_one_file_per_finding(gs_reset_mode mode) {
    build_with_reset_mode(mode);
    gs_process *afl = gs_start_process(GS_AFL_ENV, GS_AFL_MUTATOR_ENV, NO_LEARNER, "afl-fuzz", "-i",
                                       "target/seeds", "-o", "out", "-t", "5000", "--", "target/afl");
    gs_wait_until(gs_assert_running(afl) && gs_count_files("out/default/crashes/id*") >= 3);
    gs_expect_status(gs_interrupt_process(afl), 0);
    assert_three_findings("out/default/crashes/id*");
    assert_int_equal(gs_count_files("out/default/crashes/id*sig:11*"), 2);
    assert_true(gs_count_files("out/default/crashes/id*op:gs_*") > 0);
    assert_contains(gs_read_text("out/default/fuzzer_stats"), "100.00%");

    gs_expect_status(gs_run_program("env", NO_LEARNER, "GREYSTATE_KEEP_GOING=1", "target/libfuzzer",
                                    "-runs=300", "-seed=1"),
                     0);
    assert_three_findings("crash-*");
}

static void findings_are_deduplicated_with_snapshots(void **state) {
    (void)state;
    assert_one_file_per_finding(GS_RESET_BY_SNAPSHOT);
}

static void findings_are_deduplicated_with_gs_reset(void **state) {
    (void)state;
    assert_one_file_per_finding(GS_RESET_BY_HARNESS);
}

static void findings_are_deduplicated_with_fork(void **state) {
    (void)state;
    assert_one_file_per_finding(GS_RESET_BY_FORK);
}

static void libfuzzer_stops_at_a_finding_and_reproduces_it(void **state) {
    (void)state;
    for (gs_reset_mode mode = GS_RESET_BY_SNAPSHOT; mode <= GS_RESET_BY_FORK; mode++) {
        build_with_reset_mode(mode);
        gs_process *process =
            gs_run_program("env", NO_LEARNER, "target/libfuzzer", "-exact_artifact_path=found");
        assert_int_not_equal(process->status, 0);
        assert_contains(process->err, "Test unit written to found");
        assert_true(gs_run_program("target/afl", "found")->status > 128);
        assert_int_not_equal(gs_run_program("target/libfuzzer", "found")->status, 0);
        /* State that leaked from the first run would cause a finding in the second. */
        gs_write_bytes("climb", GS_MAGIC "\3\0\0\0", GS_MAGIC_SIZE + 4);
        gs_expect_status(gs_run_program("target/libfuzzer", "climb", "climb"), 0);
        remove("found");
    }
}

static void relocated_target_works_with_gdb_and_afl_tmin(void **state) {
    (void)state;
    build_with_reset_mode(GS_RESET_BY_SNAPSHOT);
    require(rename("target", "moved") == 0);
    gs_write_bytes("left", GS_MAGIC "\2\3\0\1\0\0\0\0\0\0\1\2\3", GS_MAGIC_SIZE + 13);
    gs_write_bytes("shout", GS_MAGIC "\0\0\0\3", GS_MAGIC_SIZE + 4);
    const char *gdb_command =
        "gdb -nx -batch -iex 'set debuginfod enabled off' -ex run -ex backtrace --args moved/afl";
    assert_contains(gs_run_shell(gs_format_string("%s left", gdb_command))->out, "fall_left");
    assert_contains(gs_run_shell(gs_format_string("%s shout", gdb_command))->out, " in cry ");

    gs_expect_status(gs_run_program(GS_AFL_ENV, "AFL_TMIN_EXACT=1", "afl-tmin", "-t", "5000", "-i", "left",
                                    "-o", "short", "--", "moved/afl", "@@"),
                     0);
    struct stat status;
    require(stat("short", &status) == 0);
    assert_int_equal(status.st_size, 4);
    assert_contains(gs_run_shell(gs_format_string("%s short", gdb_command))->out, "fall_left");
    gs_expect_status(gs_run_shell("moved/afl < short"), 128 + SIGSEGV);
    gs_expect_error(gs_run_program("moved/afl", "absent"), "cannot read absent");
}

static void hang_does_not_terminate_campaign(void **state) {
    (void)state;
    gs_build_test_target("#include <greystate/harness.h>\n"
                         "const gs_input gs_inputs[] = {{\"wind\"}, {\"spin\"}, {0}};\n"
                         "static volatile int wound;\n"
                         "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                         "    wound += input == 0;\n"
                         "    while (input == 1 && wound == 40) {}\n"
                         "}\n",
                         nullptr);
    gs_process *afl =
        gs_start_process(GS_AFL_ENV, GS_AFL_MUTATOR_ENV, NO_LEARNER, "AFL_HANG_TMOUT=200", "afl-fuzz", "-i",
                         "target/seeds", "-o", "out", "-t", "200", "--", "target/afl");
    gs_process *libfuzzer = gs_start_process("env", NO_LEARNER, "GREYSTATE_KEEP_GOING=1", "target/libfuzzer");
    gs_wait_until(gs_assert_running(afl) && gs_count_files("out/default/hangs/id*") > 0);
    gs_expect_status(gs_interrupt_process(afl), 0);
    gs_wait_until(gs_assert_running(libfuzzer) && gs_count_files("timeout-*") > 0);
    assert_int_equal(gs_count_files("out/default/crashes/id*"), 0);
}

/* Only ASan detects the overflow, and it requires a command that no declared input contains. */
static void sanitized_target_is_fuzzed_with_its_string_constants(void **state) {
    (void)state;
    gs_build_test_target("#include <greystate/harness.h>\n"
                         "#include <stdlib.h>\n"
                         "#include <string.h>\n"
                         "const gs_input gs_inputs[] = {GS_MESSAGE(\"noop\", \"NOOP\\r\\n\"), {0}};\n"
                         "void gs_reset(void) { srand(1); }\n"
                         "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                         "    volatile char *block = malloc(7);\n"
                         "    if (size >= 8 && memcmp(data, \"XBACKUP!\", 8) == 0) block[7] = 1;\n"
                         "    free((char *)block);\n"
                         "}\n",
                         "--sanitize");
    gs_process *afl = gs_start_process(GS_AFL_ENV, GS_AFL_MUTATOR_ENV, NO_LEARNER, "afl-fuzz", "-i",
                                       "target/seeds", "-o", "out", "-t", "5000", "--", "target/afl");
    gs_wait_until(gs_assert_running(afl) && gs_count_files("out/default/crashes/id*") > 0);
    gs_expect_status(gs_interrupt_process(afl), 0);
    assert_contains(gs_run_program("target/afl", gs_get_matching_file("out/default/crashes/id*", 0))->err,
                    "heap-buffer-overflow");
    gs_process *libfuzzer = gs_start_process("env", NO_LEARNER, "GREYSTATE_KEEP_GOING=1", "target/libfuzzer");
    gs_wait_until(gs_assert_running(libfuzzer) &&
                  strstr(libfuzzer->err, "finding: crash:heap-buffer-overflow"));
}

static const char *run_showmap(const char *word) {
    gs_write_text("input", word);
    gs_expect_status(gs_run_program(GS_AFL_ENV, "GREYSTATE_RUN=.", "afl-showmap", "-r", "-o", "map", "--",
                                    "target/afl", "input"),
                     0);
    return gs_read_text("map");
}

static void publish_three_state_model(const char *second_output) {
    gs_fault fault = {};
    g_autoptr(gs_manifest) manifest = gs_manifest_read("target", &fault);
    gs_names *outputs = gs_names_create_outputs();
    g_autoptr(gs_mealy) machine = gs_mealy_create(manifest->alphabet->names, outputs);
    for (int i = 0; i < 3; i++)
        gs_mealy_add_state(machine);
    gs_mealy_set(machine, 0, 1, 1, GS_NONE);
    gs_mealy_set(machine, 0, 2, 2, GS_NONE);
    gs_mealy_set(machine, 2, 2, 2, gs_names_intern(outputs, second_output));
    gs_publish_learned_model(manifest->alphabet, machine, (double[]){1, 1, 1});
    gs_names_unref(outputs);
}

static void states_and_mismatches_change_map_at_equal_code_coverage(void **state) {
    (void)state;
    gs_build_test_target("#include <greystate/harness.h>\n"
                         "const gs_input gs_inputs[] = {{\"a\"}, {\"b\"}, {\"c\"}, {0}};\n"
                         "void gs_step(unsigned input, const uint8_t *data, size_t size) {}\n",
                         nullptr);
    assert_string_equal(run_showmap("\1\2"), run_showmap("\2\2"));
    publish_three_state_model("(none)");
    const char *matching_map = run_showmap("\2\2");
    assert_string_not_equal(run_showmap("\1\2"), matching_map);
    publish_three_state_model("other");
    assert_string_not_equal(run_showmap("\2\2"), matching_map);
}

static void executions_report_hits_and_reward_each_mismatch_once(void **state) {
    (void)state;
    gs_build_test_target("#include <greystate/harness.h>\n"
                         "const gs_input gs_inputs[] = {{\"a\"}, {\"b\"}, {\"c\"}, {0}};\n"
                         "void gs_step(unsigned input, const uint8_t *data, size_t size) {}\n",
                         nullptr);
    publish_three_state_model("other");
    gs_state_statistics *shared = gs_state_statistics_map(GS_STATE_STATISTICS_FILE, true);
    run_showmap("\1");
    run_showmap("\2\2");
    run_showmap("\2\2");
    /* State 1 has the outputs of state 0, so the same class. */
    const uint32_t expected_hit_counts[] = {3, 0, 2};
    const uint32_t expected_rewards[] = {GS_REWARD_UNIT / 4, 0, GS_REWARD_UNIT / 2};
    for (int i = 0; i < 3; i++) {
        assert_int_equal(shared->states[i].hit_count, expected_hit_counts[i]);
        assert_int_equal(shared->states[i].reward, expected_rewards[i]);
    }
    gs_state_statistics_unmap(shared);
}

static void plugin_depends_only_on_libc(void **state) {
    (void)state;
    const char *dependencies =
        gs_expect_status(gs_run_shell("readelf -d '" GS_AFL_MUTATOR "' | grep NEEDED"), 0)->out;
    assert_contains(dependencies, "[libc.so.6]");
    assert_ptr_equal(strchr(dependencies, '\n'), strrchr(dependencies, '\n'));
}

static void relinking_is_no_op_unless_output_is_missing(void **state) {
    (void)state;
    build_with_reset_mode(GS_RESET_BY_SNAPSHOT);
    gs_fault fault = {};
    struct stat status_before;
    struct stat status_after;
    require(stat("target/afl", &status_before) == 0 && gs_link_fuzzer_drivers("target", &fault) &&
            stat("target/afl", &status_after) == 0);
    assert_int_equal(status_before.st_ino, status_after.st_ino);
    remove("target/" GS_TARGET_MODEL_FILE);
    gs_expect_error(gs_run_program("target/afl", "target/seeds/empty"), "greystate build");
    require(gs_link_fuzzer_drivers("target", &fault));
    gs_expect_status(gs_run_program("target/afl", "target/seeds/empty"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(findings_are_deduplicated_with_snapshots),
        gs_scratch_test(findings_are_deduplicated_with_gs_reset),
        gs_scratch_test(findings_are_deduplicated_with_fork),
        gs_scratch_test(libfuzzer_stops_at_a_finding_and_reproduces_it),
        gs_scratch_test(relocated_target_works_with_gdb_and_afl_tmin),
        gs_scratch_test(hang_does_not_terminate_campaign),
        gs_scratch_test(sanitized_target_is_fuzzed_with_its_string_constants),
        gs_scratch_test(states_and_mismatches_change_map_at_equal_code_coverage),
        gs_scratch_test(executions_report_hits_and_reward_each_mismatch_once),
        gs_scratch_test(plugin_depends_only_on_libc),
        gs_scratch_test(relinking_is_no_op_unless_output_is_missing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
