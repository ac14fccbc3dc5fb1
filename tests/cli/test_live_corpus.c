/* `learn` with a corpus, and with a running afl-fuzz. */
#include "tests/support/fuzzers.h"

static bool has_file_substring(const char *path, const char *substring) {
    g_autofree char *text = nullptr;
    return g_file_get_contents(path, &text, nullptr, nullptr) && strstr(text, substring);
}

static json_int_t get_corpus_counterexample_count(const json_t *report) {
    const json_t *first_oracle = json_array_get(json_object_get(report, "oracles"), 0);
    assert_string_equal(json_string_value(json_object_get(first_oracle, "name")), "corpus");
    return json_integer_value(json_object_get(first_oracle, "counterexamples"));
}

/* There is no output before eight consecutive correct inputs, so only coverage feedback finds them. */
static void the_corpus_oracle_alone_learns_a_lock_from_the_live_queue(void **state) {
    (void)state;
    gs_write_text("lock.c",
                  "#include <greystate/harness.h>\n"
                  "const gs_input gs_inputs[] = {{\"a\"}, {\"b\"}, {\"c\"}, {\"d\"}, {0}};\n"
                  "static volatile int right;\n"
                  "#define TURN(n) case n: if (input == n * n % 7 % 4) { right = n + 1; return; } break;\n"
                  "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                  "    switch (right) {\n"
                  "    TURN(0) TURN(1) TURN(2) TURN(3) TURN(4) TURN(5) TURN(6) TURN(7)\n"
                  "    default: gs_output(\"open\"); return;\n"
                  "    }\n"
                  "    right = 0;\n"
                  "}\n");
    gs_process *learn_process = gs_start_process("greystate", "learn", "lock.c", "-o", "run", "--oracles",
                                                 "corpus", "--time", "600", "--jobs", "1");
    gs_wait_until(gs_assert_running(learn_process) && has_file_substring("run/model.dot", "/ open"));
    gs_expect_status(gs_interrupt_process(learn_process), 0);
    assert_true(get_corpus_counterexample_count(gs_read_json("run/report.json")) > 0);
}

static void undocumented_command_extends_the_alphabet_and_its_states_are_learned(void **state) {
    (void)state;
    const char *source_path = GS_SOURCE_DIR "/targets/examples/hidden_command.c";
    gs_process *learn_process =
        gs_start_process("greystate", "learn", source_path, "-o", "run", "--time", "600", "--jobs", "1");
    gs_wait_until(gs_assert_running(learn_process) &&
                  has_file_substring("run/model.dot", "/ opened without a PIN"));
    gs_expect_status(gs_interrupt_process(learn_process), 0);
    assert_contains(gs_read_text("run/model.dot"), "DIAG / ok service mode");
    assert_contains(gs_read_text("run/discovered.dict"), "=\"DIAG\"");

    /* The server has three undocumented input classes: the command, a wrong PIN and an unknown line. */
    json_t *corpus = json_object_get(gs_read_json("run/report.json"), "corpus");
    assert_in_range(json_array_size(json_object_get(corpus, "discovered")), 1, 3);
    assert_contains(
        gs_expect_status(gs_run_greystate("replay", source_path, "run/findings", "--fail-on-finding"), 1)
            ->out,
        "opened without a PIN");
}

/* A wrong password has the same output as an unknown line, and differs only in one state's successor. */
static void a_message_that_differs_in_one_transition_alone_is_discovered(void **state) {
    (void)state;
    gs_write_text("corpus/1", "user pass pasv retr abor rest rein user pass pasv retr");
    gs_write_text("corpus/2", "user:HUH");
    gs_write_text("corpus/3", "pass:PASS\\x20guess");
    gs_expect_status(gs_run_greystate("learn", GS_SOURCE_DIR "/targets/examples/ftp.c", "-o", "run",
                                      "--corpus", "corpus", "--encoding", "text", "--fuzzer", "none",
                                      "--jobs", "1"),
                     0);
    assert_contains(gs_read_text("run/discovered.dict"), "discovered_1=\"PASS \"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(the_corpus_oracle_alone_learns_a_lock_from_the_live_queue),
        gs_scratch_test(undocumented_command_extends_the_alphabet_and_its_states_are_learned),
        gs_scratch_test(a_message_that_differs_in_one_transition_alone_is_discovered),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
