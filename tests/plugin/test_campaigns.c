/* Integration tests in which a fuzzer starts the learner, or the learner starts a fuzzer. */
#include "base/file.h"
#include "plugin/fuzzer_pool.h"
#include "tests/support/fuzzers.h"

#include <signal.h>
#include <sys/shm.h>

#define NO_EXPLORER "GREYSTATE_OPTIONS=--oracles 'corpus' --jobs 1"

enum { LOCK_STATE_COUNT = 25 };

/* A combination lock of 24 steps that all execute the same code, so code coverage alone cannot solve it. */
static const char lock_harness_source[] =
    "#include <greystate/harness.h>\n"
    "const gs_input gs_inputs[] = {{\"a\"}, {\"b\"}, {\"c\"}, {\"d\"}, {0}};\n"
    "static const char key[] = \"cadbbdacdcabadbccabdacdb\";\n"
    "static unsigned depth;\n"
    "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
    "    depth = (depth + 1) * (key[depth] - 'a' == input);\n"
    "    gs_output(\"%u\", depth);\n"
    "    if (depth == 24) gs_error(\"open\");\n"
    "}\n";

static json_int_t read_state_count(const char *run_directory) {
    const char *path = gs_format_string("%s/report.json", run_directory);
    return gs_path_exists(path) ? json_integer_value(json_object_get(gs_read_json(path), "states")) : 0;
}

static const char *read_stop_reason(const char *run_directory) {
    return json_string_value(
        json_object_get(gs_read_json(gs_format_string("%s/report.json", run_directory)), "stopped_by"));
}

/* Returns the ids of the other running processes that have this test's working directory and whose command
 * line contains substring. */
static GArray *find_processes(const char *substring) {
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *test_directory = g_file_read_link("/proc/self/cwd", nullptr);
    g_autoptr(GDir) proc_directory = g_dir_open("/proc", 0, nullptr);
    for (const char *name = nullptr; (name = g_dir_read_name(proc_directory));) {
        pid_t pid = (pid_t)strtol(name, nullptr, 10);
        g_autofree char *cwd_link = g_build_filename("/proc", name, "cwd", nullptr);
        g_autofree char *path = g_build_filename("/proc", name, "cmdline", nullptr);
        g_autofree char *directory = g_file_read_link(cwd_link, nullptr);
        g_autofree char *command = nullptr;
        size_t size = 0;
        if (pid > 0 && pid != getpid() && g_strcmp0(directory, test_directory) == 0 &&
            g_file_get_contents(path, &command, &size, nullptr) &&
            memmem(command, size, substring, strlen(substring)))
            g_array_append_val(pids, pid);
    }
    return pids;
}

static guint count_processes(const char *substring) {
    g_autoptr(GArray) pids = find_processes(substring);
    return pids->len;
}

static pid_t find_first_process(const char *substring) {
    g_autoptr(GArray) pids = find_processes(substring);
    require(pids->len > 0);
    return g_array_index(pids, pid_t, 0);
}

static bool has_shared_memory_segments(pid_t creator_pid) {
    struct shm_info segment_info;
    for (int index = shmctl(0, SHM_INFO, (struct shmid_ds *)&segment_info); index >= 0; index--) {
        struct shmid_ds status;
        if (shmctl(index, SHM_STAT, &status) >= 0 && status.shm_cpid == creator_pid)
            return true;
    }
    return false;
}

static gs_process *start_afl(const char *options, const char *seeds_directory, const char *role_flag,
                             const char *name) {
    return gs_start_process(GS_AFL_ENV, GS_AFL_MUTATOR_ENV, options, "afl-fuzz", "-i", seeds_directory, "-o",
                            "out", role_flag, name, "-t", "5000", "--", "target/afl");
}

static void afl_with_sidecar_solves_lock_and_resumes_with_model(void **state) {
    (void)state;
    gs_build_test_target(lock_harness_source, nullptr);
    gs_process *afl = start_afl(NO_EXPLORER, "target/seeds", "-S", "only");
    gs_wait_until(gs_assert_running(afl) && gs_count_files("out/only/crashes/id*") &&
                  read_state_count("out/greystate") == LOCK_STATE_COUNT);
    gs_expect_status(gs_interrupt_process(afl), 0);
    assert_string_not_equal(read_stop_reason("out/greystate"), "running");
    assert_contains(gs_read_text("out/only/fuzzer_stats"), "100.00%");
    assert_contains(gs_expect_status(gs_run_greystate("replay", "target", "out/only/crashes"), 0)->out,
                    "open");
    gs_wait_until(count_processes("") == 0);

    /* afl-fuzz renames its crash directory on resume, and the learner publishes the finding again. */
    afl = start_afl(NO_EXPLORER, "-", "-S", "only");
    gs_wait_until(gs_assert_running(afl) && gs_count_files("out/only/crashes.*") &&
                  gs_count_files("out/only/crashes/id*") &&
                  strcmp(read_stop_reason("out/greystate"), "running") == 0);
    gs_expect_status(gs_interrupt_process(afl), 0);
    assert_int_equal(read_state_count("out/greystate"), LOCK_STATE_COUNT);
}

static void run_afl_until_stats_exist(const char *variable, const char *seeds_directory) {
    unlink("out/default/fuzzer_stats");
    gs_process *afl = gs_start_process(GS_AFL_ENV, "GREYSTATE_NO_LEARNER=1", variable, "afl-fuzz", "-i",
                                       seeds_directory, "-o", "out", "-t", "5000", "--", "target/afl");
    gs_wait_until(gs_assert_running(afl) && gs_path_exists("out/default/fuzzer_stats"));
    assert_null(strstr(gs_expect_status(gs_interrupt_process(afl), 0)->out, "Will perform FAST RESUME"));
}

/* From AFL++ 4.22 on, afl-fuzz restores a campaign's coverage if the executable is unchanged. */
static void afl_resumes_after_a_rebuild_and_after_a_truncated_checkpoint(void **) {
    gs_build_test_target(lock_harness_source, nullptr);
    g_autofree char *first_digest = g_strdup(gs_run_program("cksum", "target/afl")->out);
    run_afl_until_stats_exist("GREYSTATE_OPTIONS=", "target/seeds");
    gs_build_test_target(gs_format_string("%s void gs_init(void) { depth = 1; }", lock_harness_source),
                         nullptr);
    assert_string_not_equal(gs_run_program("cksum", "target/afl")->out, first_digest);
    run_afl_until_stats_exist("GREYSTATE_OPTIONS=", "-");
    gs_run_program("truncate", "--size=100", "out/default/fastresume.bin");
    run_afl_until_stats_exist(GS_AFL_MUTATOR_ENV, "-");
}

static void shared_sidecar_exits_with_last_instance(void **state) {
    (void)state;
    gs_build_test_target(lock_harness_source, nullptr);
    gs_process *first = start_afl("GREYSTATE_OPTIONS=", "target/seeds", "-M", "first");
    gs_wait_until(gs_assert_running(first) && read_state_count("out/greystate") > 0);
    gs_process *second = start_afl("GREYSTATE_OPTIONS=", "target/seeds", "-S", "second");
    gs_wait_until(gs_assert_running(second) && gs_count_files("out/*/crashes/id*") == 2);
    pid_t learner_pid = find_first_process("--companion");
    gs_expect_status(gs_interrupt_process(first), 0);
    assert_int_equal(find_first_process("--companion"), learner_pid);
    assert_string_equal(read_stop_reason("out/greystate"), "running");

    kill(second->pid, SIGKILL);
    assert_null(strstr(gs_wait_for_exit(second)->err, "the learner has stopped"));
    gs_wait_until(count_processes("") == 0 && !has_shared_memory_segments(second->pid));
    assert_string_not_equal(read_stop_reason("out/greystate"), "running");
}

static void sidecar_failure_is_reported_and_fuzzing_continues(void **state) {
    (void)state;
    gs_build_test_target(lock_harness_source, nullptr);
    gs_process *afl = start_afl("GREYSTATE_OPTIONS=--oracles nonsense", "target/seeds", "-S", "only");
    gs_wait_until(gs_assert_running(afl) && strstr(afl->err, "nonsense"));
    assert_contains(afl->err, "fuzzing continues");
    gs_expect_status(gs_interrupt_process(afl), 0);
    gs_expect_error(gs_run_program("env", "GREYSTATE_OPTIONS='open", "target/libfuzzer"),
                    "GREYSTATE_OPTIONS");
    gs_expect_error(gs_run_program("env", "GREYSTATE_RUN=harness.c/run", "target/libfuzzer", "target/seeds"),
                    "GREYSTATE_RUN");
}

static void libfuzzer_with_sidecar_solves_lock(void **state) {
    (void)state;
    gs_build_test_target(lock_harness_source, nullptr);
    gs_process *process =
        gs_run_shell("mkdir corpus && GREYSTATE_OPTIONS='--oracles corpus' exec target/libfuzzer corpus");
    assert_int_not_equal(process->status, 0);
    assert_contains(process->err, "finding: open");
    assert_int_equal(gs_count_files("crash-*"), 1);
    assert_string_not_equal(read_stop_reason("greystate-run"), "running");
    gs_wait_until(count_processes("") == 0);
}

static gs_process *start_learn_command(const char *fuzzer, const char *run_directory) {
    return gs_start_process("greystate", "learn", "target", "-o", run_directory, "--fuzzer", fuzzer,
                            "--oracles", "corpus", "--time", "600");
}

static void learn_uses_either_fuzzer_and_leaks_no_resources_on_sigkill(void **state) {
    (void)state;
    gs_build_test_target(lock_harness_source, nullptr);
    gs_process *learn = start_learn_command("afl", "one");
    gs_wait_until(gs_assert_running(learn) && read_state_count("one") == LOCK_STATE_COUNT &&
                  gs_count_files("one/fuzzer/afl/*/crashes/id*"));
    /* afl-fuzz sleeps after each of these warnings. */
    const char *log = gs_read_text("one/fuzzer/instance1.log");
    assert_contains(log, "Attempting dry run");
    assert_null(strstr(log, "Mistyped"));
    assert_null(strstr(log, "no -M main node"));
    pid_t afl_pid = find_first_process("afl-fuzz");
    assert_true(has_shared_memory_segments(afl_pid));
    kill(learn->pid, SIGKILL);
    gs_wait_for_exit(learn);
    gs_wait_until(count_processes("") == 0 && !has_shared_memory_segments(afl_pid));

    learn = start_learn_command("libfuzzer", "two");
    gs_wait_until(gs_assert_running(learn) && read_state_count("two") == LOCK_STATE_COUNT &&
                  gs_count_files("two/fuzzer/crashes/crash-*"));
    assert_true(count_processes("-artifact_prefix") > 0);
    kill(learn->pid, SIGKILL);
    gs_wait_for_exit(learn);
    gs_wait_until(count_processes("") == 0);
}

static void undeclared_command_is_added_to_model(void **state) {
    (void)state;
    gs_build_test_target("#include <greystate/harness.h>\n"
                         "#include <string.h>\n"
                         "const gs_input gs_inputs[] = {GS_MESSAGE(\"hello\", \"HELO\\r\\n\"),\n"
                         "                              GS_MESSAGE(\"dump\", \"DUMP\\r\\n\"), {0}};\n"
                         "static int level;\n"
                         "#define IS(word) (size >= strlen(word) && memcmp(data, word, strlen(word)) == 0)\n"
                         "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                         "    if (level == 0 && IS(\"HELO\")) level = 1, gs_output(\"hello\");\n"
                         "    else if (level == 1 && IS(\"XDEBUG\")) level = 2, gs_output(\"debugging\");\n"
                         "    else if (level == 2 && IS(\"DUMP\")) gs_output(\"secrets\");\n"
                         "    else gs_output(\"no\");\n"
                         "}\n",
                         nullptr);
    gs_process *learn = gs_start_process("greystate", "learn", "target", "-o", "run", "--time", "600");
    gs_wait_until(gs_assert_running(learn) && read_state_count("run") == 3);
    gs_expect_status(gs_interrupt_process(learn), 0);
    assert_contains(gs_read_text("run/model.dot"), "XDEBUG");
    assert_contains(gs_read_text("run/model.dot"), "dump / secrets");
}

static bool is_pool_fuzzing(gs_fuzzer_pool *pool) {
    gs_fuzzer_pool_status status = gs_poll_test_fuzzers(pool);
    return status.running_count == 2 && status.execution_count > 1000 && status.corpus_entry_count > 0;
}

static void fuzzer_pool_stops_at_any_time_and_restarts(void **state) {
    (void)state;
    gs_build_test_target(lock_harness_source, nullptr);
    for (gs_fuzzer_kind kind = GS_FUZZER_AFL; kind <= GS_FUZZER_LIBFUZZER; kind++) {
        for (gulong delay_us = 1000; delay_us < 100000; delay_us *= 3) {
            gs_fuzzer_pool *short_lived_pool = gs_start_test_fuzzers(kind, 2, 0);
            g_usleep(delay_us);
            gs_fuzzer_pool_destroy(short_lived_pool);
        }
        for (int iteration = 0; iteration < 2; iteration++) {
            g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(kind, 2, 0);
            gs_wait_until(is_pool_fuzzing(pool));
        }
        gs_wait_until(count_processes("") == 0);
    }
}

static void missing_or_failed_fuzzer_is_reported(void **state) {
    (void)state;
    gs_build_test_target(lock_harness_source, nullptr);
    gs_expect_error(
        gs_run_program("env", "PATH=.", GS_PROGRAM, "learn", "target", "-o", "none", "--fuzzer", "afl"),
        "afl-fuzz is not on PATH");
    gs_directory_remove("target/seeds");
    gs_fault fault = {};
    require(gs_directory_create("target/seeds", &fault));
    g_autoptr(gs_fuzzer_pool) pool = gs_start_test_fuzzers(GS_FUZZER_AFL, 2, 0);
    gs_wait_until(gs_fuzzer_pool_poll_status(pool).running_count == 0);
    const char *failure = gs_fuzzer_pool_poll_status(pool).failure_message;
    assert_contains(failure, "No usable test cases");
    assert_null(strstr(failure, "\\x1b"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(fuzzer_pool_stops_at_any_time_and_restarts),
        gs_scratch_test(missing_or_failed_fuzzer_is_reported),
        gs_scratch_test(afl_with_sidecar_solves_lock_and_resumes_with_model),
        gs_scratch_test(afl_resumes_after_a_rebuild_and_after_a_truncated_checkpoint),
        gs_scratch_test(shared_sidecar_exits_with_last_instance),
        gs_scratch_test(sidecar_failure_is_reported_and_fuzzing_continues),
        gs_scratch_test(libfuzzer_with_sidecar_solves_lock),
        gs_scratch_test(learn_uses_either_fuzzer_and_leaks_no_resources_on_sigkill),
        gs_scratch_test(undeclared_command_is_added_to_model),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
