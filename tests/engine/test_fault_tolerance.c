/* Runs of `greystate learn` that are killed, run out of disk space, or have faulty targets. */
#include "base/libc/random.h"
#include "tests/targets/subject.h"

#include <glib/gstdio.h>
#include <signal.h>

#define LOGIN "--inputs", "user,pass,get,logout"

/* Builds a lock that opens on a b a. Input x executes `injected_code` when the lock is open. */
static void build_lock(const char *directory, const char *injected_code, const char *build_option) {
    gs_write_text(
        "lock.c",
        gs_format_string(
            "#include <greystate/harness.h>\n#include <limits.h>\n#include <stdlib.h>\n#include "
            "<string.h>\n#include <unistd.h>\n"
            "const gs_input gs_inputs[] = {{.name = \"a\"}, {.name = \"b\"}, {.name = \"x\"}, {0}};\n"
            "static volatile int at;\nstatic char *volatile block;\n"
            "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
            "    if (input < 2 && at < 3) at = (int)input == at %% 2 ? at + 1 : 0;\n"
            "    if (input == 2 && at == 3) { %s; }\n"
            "    gs_output(at == 3 ? \"open\" : \"shut\");\n}\n",
            injected_code));
    gs_expect_status(gs_run_greystate("build", "lock.c", "-o", directory, build_option), 0);
}

static const char *get_string_field(json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static json_t *learn_lock(const char *injected_code, const char *build_option) {
    build_lock("lock", injected_code, build_option);
    gs_expect_status(gs_run_greystate("learn", "lock", "-o", "run", "--fuzzer", "none", "--jobs", "1"), 0);
    return gs_read_json("run/report.json");
}

/* Expects the run to end by itself with expected_verdict and the lock's model, in which x on the open lock
 * produces `finding`, unless it is NULL. */
static void expect_lock_model(const char *injected_code, const char *finding, const char *expected_verdict) {
    static const char *const edges[] = {"1a", "0b", "0x", "0a", "2b", "1x",
                                        "3a", "0b", "2x", "3a", "3b", "3x"};
    g_autoptr(GString) model = g_string_new("digraph g {\n__start0 -> s0;\n");
    for (size_t i = 0; i < G_N_ELEMENTS(edges) - (finding != nullptr); i++)
        g_string_append_printf(model, "s%zu -> s%c [label=\"%c / %s\"];\n", i / 3, edges[i][0], edges[i][1],
                               edges[i][0] == '3' ? "open" : "shut");
    if (finding) {
        g_string_append_printf(model, "s3 -> s4 [label=\"x / %s\"];\n", finding);
        for (const char *input = "abx"; *input; input++)
            g_string_append_printf(model, "s4 -> s4 [label=\"%c / (halted)\"];\n", *input);
    }
    gs_write_text("lock.dot", gs_format_string("%s}\n", model->str));
    build_lock("lock", injected_code, nullptr);
    /* A leak makes every state new to the explorer, which would then take minutes to give up. */
    gs_expect_status(gs_run_greystate("learn", "lock", "-o", "run", "--fuzzer", "none", "--jobs", "1",
                                      strstr(injected_code, "malloc") ? "--oracles=hads" : nullptr),
                     0);
    json_t *report = gs_read_json("run/report.json");
    assert_string_equal(get_string_field(report, "verdict"), expected_verdict);
    gs_expect_status(gs_run_greystate("diff", "run/model.dot", "lock.dot"), 0);
    assert_int_equal(json_integer_value(json_object_get(report, "states")), finding ? 5 : 4);
    assert_int_equal(json_array_size(json_object_get(report, "findings")), finding != nullptr);
}

static void expect_finding(json_t *report, const char *label) {
    json_t *findings = json_object_get(report, "findings");
    assert_int_equal(json_array_size(findings), 1);
    assert_contains(get_string_field(json_array_get(findings, 0), "label"), label);
    assert_int_equal(json_array_size(json_object_get(json_array_get(findings, 0), "inputs")), 4);
}

static void a_write_through_an_invalid_pointer_is_a_finding(void **state) {
    (void)state;
    expect_lock_model("*(volatile int *)0x123456789a = 1", "crash:SIGSEGV", "exhaustive");
}

/* The stack above the step's frame belongs to the process that hosts the target. */
static void a_run_completes_when_the_target_corrupts_the_host_stack(void **state) {
    (void)state;
    expect_lock_model("block = __builtin_frame_address(0); for (;;) *block++ = 0x55", "crash:SIGSEGV",
                      "tested");
}

static void a_target_that_leaks_is_learned(void **state) {
    (void)state;
    expect_lock_model("block = malloc(4096); block[0] = 1; block = NULL", nullptr, "tested");
}

static void a_target_that_forks_is_learned(void **state) {
    (void)state;
    expect_lock_model("static int once; if (!once++) fork()", nullptr, "tested");
}

static void a_target_that_closes_its_descriptors_is_learned(void **state) {
    (void)state;
    expect_lock_model("for (int file = 0; file < 64; file++) close(file)", nullptr, "tested");
}

static void an_address_sanitizer_report_is_a_finding(void **state) {
    (void)state;
    expect_finding(
        learn_lock("block = malloc(8); free(block); if (block[1] == 77) gs_hint(0, 1)", "--sanitize"),
        "heap-use-after-free");
}

static void an_undefined_behaviour_report_is_a_finding(void **state) {
    (void)state;
    expect_finding(learn_lock("gs_hint(0, 1 << (at + 40))", "--sanitize"), "shift");
}

static void a_noisy_program_is_learned_exactly_and_a_random_one_is_rejected(void **state) {
    (void)state;
    gs_expect_status(gs_run_greystate("learn", "--exec", SUBJECT, "--reset-line", "reset", LOGIN, "--oracles",
                                      "w", "-o", "clean"),
                     0);
    gs_expect_status(
        gs_run_greystate("learn", "--exec", SUBJECT " noisy", "--reset-line", "reset", LOGIN, "-o", "noisy"),
        0);
    gs_expect_status(gs_run_greystate("diff", "clean/model.dot", "noisy/model.dot"), 0);
    assert_non_null(json_object_get(gs_read_json("noisy/report.json"), "nondeterminism"));

    gs_expect_error(gs_run_greystate("learn", "--exec", SUBJECT, "--reset-line", "reset", "--inputs",
                                     "user,nonce", "-o", "random"),
                    "never repeat");
    json_t *report = gs_read_json("random/report.json");
    assert_string_equal(get_string_field(report, "verdict"), "incomplete");
    assert_true(json_is_true(json_object_get(json_object_get(report, "nondeterminism"), "random")));
}

static gs_process *start_slow_run(const char *run_directory, const char *resume_option) {
    return gs_start_process("greystate", "learn", "--exec", SUBJECT " slow log=asked", "--reset-line",
                            "reset", LOGIN, "--jobs", "1", "--oracles", "w", "--seed", "1", "-o",
                            run_directory, resume_option);
}

static void kill_and_wait(gs_process *process) {
    kill(process->pid, SIGKILL);
    gs_wait_for_exit(process);
}

static size_t count_logged_steps(void) {
    size_t line_count = 0;
    for (const char *cursor = gs_path_exists("asked") ? gs_read_text("asked") : ""; *cursor; cursor++)
        line_count += *cursor == '\n';
    return line_count;
}

/* The log has one line per step, with the word so far. Counts the words that were already in the log. */
static size_t count_repeated_words(void) {
    g_auto(GStrv) lines = g_strsplit(gs_read_text("asked"), "\n", -1);
    g_autoptr(GHashTable) seen_words = g_hash_table_new(g_str_hash, g_str_equal);
    size_t repeat_count = 0;
    for (char **line = lines; line[0] && line[1]; line++) {
        bool is_word_end = !g_str_has_prefix(line[1], line[0]) || strcmp(line[1], line[0]) == 0;
        repeat_count += !g_hash_table_add(seen_words, *line) && is_word_end;
    }
    return repeat_count;
}

static void a_resumed_run_does_not_repeat_journaled_queries(void **state) {
    (void)state;
    enum { KILL_COUNT = 4, MAX_LOST_WORDS_PER_KILL = 2 }; /* the interrupted word, and the one being saved */
    gs_expect_status(start_slow_run("whole", nullptr), 0);
    size_t total_step_count = count_logged_steps();
    size_t intended_repeat_count = count_repeated_words(); /* by the preflight check and the audit */
    g_unlink("asked");
    for (size_t i = 1; i <= KILL_COUNT; i++) {
        gs_process *process = start_slow_run("broken", i > 1 ? "--resume" : nullptr);
        gs_wait_until(count_logged_steps() > (i + 1) * total_step_count / (KILL_COUNT + 4) ||
                      !gs_is_process_running(process));
        kill_and_wait(process);
    }
    gs_expect_status(start_slow_run("broken", "--resume"), 0);
    gs_expect_status(gs_run_greystate("diff", "whole/model.dot", "broken/model.dot"), 0);
    assert_in_range(count_repeated_words(), 0, intended_repeat_count + KILL_COUNT * MAX_LOST_WORDS_PER_KILL);
}

static void a_run_killed_100_times_reaches_the_same_model(void **state) {
    (void)state;
    gs_expect_status(gs_run_greystate("learn", "--exec", SUBJECT, "--reset-line", "reset", LOGIN, "--oracles",
                                      "w", "-o", "whole"),
                     0);
    gs_random random = {1};
    for (int kill_count = 0, round = 0; kill_count < 100; round++) {
        const char *run_directory = gs_format_string("run%d", round);
        for (int i = 0; i < 25; i++, kill_count++) {
            gs_process *process = start_slow_run(run_directory, "--resume");
            /* Short delays kill during directory creation, and long ones during learning. */
            g_usleep(gs_random_draw_below(&random, (uint64_t)(i + 1) * 6000));
            kill_and_wait(process);
            if (process->status != 0)
                gs_expect_status(process, 128 + SIGKILL);
            if (gs_path_exists(gs_format_string("%s/report.json", run_directory)))
                assert_non_null(get_string_field(
                    gs_read_json(gs_format_string("%s/report.json", run_directory)), "verdict"));
        }
        gs_expect_status(start_slow_run(run_directory, "--resume"), 0);
        gs_expect_status(
            gs_run_greystate("diff", "whole/model.dot", gs_format_string("%s/model.dot", run_directory)), 0);
    }
}

/* A limit on the size of files fails writes as a full disk does, and needs no privilege. */
static void a_full_disk_gives_an_error_and_leaves_a_run_that_resumes(void **state) {
    (void)state;
    const char *learn_command = "greystate learn --exec \"" SUBJECT
                                " slow\" --reset-line reset --inputs user,pass,get,logout --oracles w -o";
    gs_expect_status(gs_run_shell(gs_format_string("%s whole", learn_command)), 0);
    gs_expect_error(gs_run_shell(gs_format_string("ulimit -f 200; exec %s run", learn_command)), "--resume");
    json_t *report = gs_read_json("run/report.json");
    assert_string_equal(get_string_field(report, "stopped_by"), "failure");
    assert_contains(get_string_field(report, "error"), "disk");
    gs_expect_status(gs_run_shell(gs_format_string("%s run --resume", learn_command)), 0);
    gs_expect_status(gs_run_greystate("diff", "whole/model.dot", "run/model.dot"), 0);
}

static void resuming_against_a_changed_target_is_rejected(void **state) {
    (void)state;
    learn_lock("", nullptr);
    const char *model = gs_read_text("run/model.dot");
    build_lock("lock", "at = 0", nullptr);
    gs_expect_error(gs_run_greystate("learn", "lock", "-o", "run", "--resume"), "has changed");
    assert_string_equal(gs_read_text("run/model.dot"), model);

    gs_write_text("echo.sh", "#!/bin/sh\nwhile read line; do echo one; done\n");
    g_chmod("echo.sh", 0700);
    gs_expect_status(gs_run_greystate("learn", "--exec", "./echo.sh", "--inputs", "a,b", "-o", "script"), 0);
    gs_expect_error(
        gs_run_greystate("learn", "--exec", "./echo.sh", "--inputs", "a,c", "-o", "script", "--resume"),
        "has changed");
    gs_write_text("echo.sh", "#!/bin/sh\nwhile read line; do echo two; done\n");
    g_chmod("echo.sh", 0700);
    gs_expect_error(
        gs_run_greystate("learn", "--exec", "./echo.sh", "--inputs", "a,b", "-o", "script", "--resume"),
        "has changed");
}

static void a_locked_run_directory_is_rejected(void **state) {
    (void)state;
    gs_process *first_process = gs_start_process("greystate", "learn", "--exec", SUBJECT " slow", LOGIN,
                                                 "--jobs", "1", "--time", "1000", "-o", "run");
    gs_wait_until(gs_path_exists("run/report.json"));
    gs_expect_error(gs_run_greystate("learn", "--exec", SUBJECT " slow", LOGIN, "-o", "run", "--resume"),
                    "another");
    kill(first_process->pid, SIGINT);
    gs_expect_status(first_process, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_write_through_an_invalid_pointer_is_a_finding),
        gs_scratch_test(a_run_completes_when_the_target_corrupts_the_host_stack),
        gs_scratch_test(a_target_that_leaks_is_learned),
        gs_scratch_test(a_target_that_forks_is_learned),
        gs_scratch_test(a_target_that_closes_its_descriptors_is_learned),
        gs_scratch_test(an_address_sanitizer_report_is_a_finding),
        gs_scratch_test(an_undefined_behaviour_report_is_a_finding),
        gs_scratch_test(a_noisy_program_is_learned_exactly_and_a_random_one_is_rejected),
        gs_scratch_test(a_resumed_run_does_not_repeat_journaled_queries),
        gs_scratch_test(a_run_killed_100_times_reaches_the_same_model),
        gs_scratch_test(a_full_disk_gives_an_error_and_leaves_a_run_that_resumes),
        gs_scratch_test(resuming_against_a_changed_target_is_rejected),
        gs_scratch_test(a_locked_run_directory_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
