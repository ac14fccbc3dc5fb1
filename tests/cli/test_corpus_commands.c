#include "corpus_tools/codec.h"
#include "tests/support/fuzzers.h"

#include <unistd.h>

/* A lock that opens after `1 1 1`. Then input `2` reports an error, and input `3` crashes. */
static const char harness_source[] = "#include <greystate/harness.h>\n"
                                     "const gs_input gs_inputs[] = {{\"1\"}, {\"2\"}, {\"3\"}, {0}};\n"
                                     "static int turns;\n"
                                     "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                                     "    if (turns < 3) turns = input == 0 ? turns + 1 : 0;\n"
                                     "    else if (input == 1) gs_error(\"forced\");\n"
                                     "    else if (input == 2) *(volatile int *)data = 0;\n"
                                     "    gs_output(turns == 3 ? \"open\" : \"shut\");\n"
                                     "}\n";

/* Writes the model of harness_source, with unlock_output as the output of the third `1`. */
static void write_model(const char *path, const char *unlock_output) {
    const char *edges = "";
    for (int from = 0; from < 3; from++)
        edges =
            gs_format_string("%ss%d -> s%d [label=\"1 / %s\"]\ns%d -> s0 [label=\"2 / shut\"]\n"
                             "s%d -> s0 [label=\"3 / shut\"]\ns4 -> s4 [label=\"%d / (halted)\"]\n",
                             edges, from, from + 1, from == 2 ? unlock_output : "shut", from, from, from + 1);
    gs_write_text(
        path, gs_format_string("digraph {\n__start0 -> s0\n%ss3 -> s3 [label=\"1 / open\"]\n"
                               "s3 -> s4 [label=\"2 / forced\"]\ns3 -> s4 [label=\"3 / crash:SIGSEGV\"]\n}\n",
                               edges));
}

static void write_fixtures(void) {
    gs_write_text("lock.c", harness_source);
    write_model("right.dot", "open");
    write_model("wrong.dot", "ajar");
    gs_write_text("text/a", "2 1 1 1 1 2 3");
    gs_write_text("text/b", "1,1,1,2");
    gs_write_text("text/id:000002", "1 1 oops 3");
    gs_write_text("text/d", "1 1 3");
    gs_write_text("text/e", "3 1 1 1 3");
    gs_write_text("text/empty", "");
}

#define run_replay_json(status, ...)                                                                         \
    gs_parse_json(gs_expect_status(gs_run_greystate("replay", "lock.c", "--json", __VA_ARGS__), status)->out)

static const char *serialize_field(const json_t *object, const char *key) {
    char *text = json_dumps(json_object_get(object, key), JSON_ENCODE_ANY | JSON_COMPACT);
    require(text);
    const char *copy = gs_format_string("%s", text);
    free(text);
    return copy;
}

static void replay_reports_each_finding_with_its_shortest_word(void **state) {
    (void)state;
    write_fixtures();
    json_t *report = run_replay_json(0, "text", "--encoding", "text");
    assert_string_equal(serialize_field(report, "entries"), "5");
    assert_string_equal(serialize_field(report, "empty"), "1");
    assert_string_equal(serialize_field(report, "unknown_tokens"), "1");
    json_t *findings = json_object_get(report, "findings"), *first_finding = json_array_get(findings, 0);
    assert_int_equal(json_array_size(findings), 2);
    assert_string_equal(serialize_field(first_finding, "label"), "\"forced\"");
    assert_string_equal(serialize_field(first_finding, "inputs"), "[\"1\",\"1\",\"1\",\"2\"]");
    assert_string_equal(serialize_field(first_finding, "file"), "\"text/b\"");
    assert_string_equal(serialize_field(first_finding, "entries"), "2");
    assert_string_equal(serialize_field(json_array_get(findings, 1), "label"), "\"crash:SIGSEGV\"");

    json_t *report_without_findings =
        run_replay_json(0, "text/id:000002", "text/d", "--encoding", "text", "--fail-on-finding");
    assert_in_range(
        json_integer_value(json_object_get(json_object_get(report_without_findings, "edges"), "covered")), 1,
        json_integer_value(json_object_get(json_object_get(report, "edges"), "covered")) - 1);
    const char *stdout_text =
        gs_expect_status(
            gs_run_greystate("replay", "lock.c", "text", "--encoding", "text", "--fail-on-finding"), 1)
            ->out;
    assert_contains(stdout_text, "1 empty file, 1 unknown token");
    assert_contains(stdout_text, "text/b and 1 more");
}

static void replay_reports_each_disagreement_with_its_shortest_prefix(void **state) {
    (void)state;
    write_fixtures();
    json_t *report = run_replay_json(0, "text", "--encoding", "text", "--model", "right.dot");
    assert_string_equal(serialize_field(report, "states"), "{\"covered\":5,\"total\":5}");
    assert_string_equal(serialize_field(report, "transitions"), "{\"covered\":9,\"total\":12}");
    report = run_replay_json(1, "text", "--encoding", "text", "--model", "wrong.dot");
    assert_string_equal(serialize_field(report, "disagreements"),
                        "[{\"inputs\":[\"1\",\"1\",\"1\"],\"file\":\"text/b\",\"model\":\"ajar\","
                        "\"target\":\"open\",\"entries\":3}]");
}

static void replay_rejects_a_wrong_encoding_or_missing_corpus(void **state) {
    (void)state;
    write_fixtures();
    gs_expect_error(gs_run_greystate("replay", "lock.c", "text"), "add --encoding text");
    gs_expect_error(gs_run_greystate("replay", "lock.c", "text", "--encoding", "bytes"),
                    "Use --encoding text");
    gs_expect_error(gs_run_greystate("replay", "lock.c", "nowhere"), "cannot read the corpus nowhere");
    gs_expect_error(gs_run_greystate("replay", "lock.c"), "no corpus is named");
}

static void control_characters_in_file_names_are_escaped(void **state) {
    (void)state;
    write_fixtures();
    gs_write_text("odd/\x1b[2J\xff%s", "1 1 1 2");
    assert_contains(
        gs_expect_status(gs_run_greystate("replay", "lock.c", "odd", "--encoding", "text"), 0)->out,
        "odd/\\x1b[2J\\xff%s");
}

static void minimize_preserves_coverage_transitions_and_findings(void **state) {
    (void)state;
    write_fixtures();
    for (unsigned word = 0; word < 243; word++)
        gs_write_text(gs_format_string("many/%u", word),
                      gs_format_string("%u %u %u %u %u", word % 3 + 1, word / 3 % 3 + 1, word / 9 % 3 + 1,
                                       word / 27 % 3 + 1, word / 81 + 1));
    gs_expect_status(gs_run_greystate("corpus", "minimize", "lock.c", "many", "--encoding", "text", "--model",
                                      "right.dot", "-o", "few"),
                     0);
    assert_in_range(gs_count_files("few/*"), 3, 24);
    json_t *original_report = run_replay_json(0, "many", "--encoding", "text", "--model", "right.dot");
    json_t *minimized_report = run_replay_json(0, "few", "--encoding", "text", "--model", "right.dot");
    assert_string_equal(serialize_field(minimized_report, "edges"),
                        serialize_field(original_report, "edges"));
    assert_string_equal(serialize_field(minimized_report, "transitions"), "{\"covered\":12,\"total\":12}");
    assert_int_equal(json_array_size(json_object_get(minimized_report, "findings")), 2);
    for (size_t i = 0; i < 2; i++)
        assert_string_equal(
            serialize_field(json_array_get(json_object_get(minimized_report, "findings"), i), "inputs"),
            serialize_field(json_array_get(json_object_get(original_report, "findings"), i), "inputs"));
}

static void output_directory_must_be_empty_and_outside_the_corpus(void **state) {
    (void)state;
    write_fixtures();
    require(symlink("text", "link") == 0);
    gs_expect_error(
        gs_run_greystate("corpus", "minimize", "lock.c", "text", "--encoding", "text", "-o", "link/a/b"),
        "never modified");
    gs_expect_error(gs_run_greystate("corpus", "convert", "lock.c", "text", "--encoding", "text", "-o", "."),
                    "is not empty");
    assert_int_equal(gs_count_files("text/*"), 6);
}

static void convert_round_trips_words_through_all_encodings(void **state) {
    (void)state;
    write_fixtures();
    gs_write_text("text/deeper/b", "3 3");
    gs_expect_status(
        gs_run_greystate("corpus", "convert", "lock.c", "text", "--encoding", "text", "-o", "fuzz"), 0);
    gs_expect_status(gs_run_greystate("corpus", "convert", "lock.c", "fuzz", "--to", "bytes", "-o", "bytes"),
                     0);
    gs_expect_status(gs_run_greystate("corpus", "convert", "lock.c", "bytes", "--encoding", "bytes", "--to",
                                      "text", "-o", "back"),
                     0);
    assert_memory_equal(gs_read_text("fuzz/e"), GS_MAGIC "\2\0\0\0\2", GS_MAGIC_SIZE + 5);
    assert_string_equal(gs_read_text("bytes/e"), "\3\1\1\1\3");
    assert_string_equal(gs_read_text("back/e"), "3\n1\n1\n1\n3\n");
    assert_int_equal(gs_count_files("back/*"), 6);
}

static void export_covers_the_model_with_seeds_that_do_not_crash(void **state) {
    (void)state;
    write_fixtures();
    gs_expect_status(gs_run_greystate("corpus", "export", "right.dot", "-o", "states"), 0);
    run_replay_json(0, "states/seeds", "--fail-on-finding");
    json_t *report = run_replay_json(0, "states", "--model", "right.dot");
    assert_string_equal(serialize_field(report, "states"), "{\"covered\":5,\"total\":5}");
    assert_int_equal(json_array_size(json_object_get(report, "findings")), 2);
    assert_contains(gs_read_text("states/inputs.dict"), "# 3\ninput_2=\"\\x02\"\n");

    gs_expect_status(
        gs_run_greystate("corpus", "export", "lock.c", "right.dot", "--transitions", "-o", "all"), 0);
    report = run_replay_json(0, "all", "--model", "right.dot");
    assert_string_equal(serialize_field(report, "transitions"), "{\"covered\":12,\"total\":12}");
}

static void libfuzzer_loads_the_exported_seeds_and_dictionary(void **state) {
    (void)state;
    write_fixtures();
    gs_build_test_target(harness_source, nullptr);
    gs_expect_status(gs_run_greystate("corpus", "export", "target", "right.dot", "-o", "start"), 0);
    assert_contains(
        gs_expect_status(
            gs_run_program("target/libfuzzer", "-runs=0", "-dict=start/inputs.dict", "start/seeds"), 0)
            ->err,
        "Dictionary: 3 entries");
}

static void replay_judges_only_the_transitions_of_a_partial_model(void **state) {
    (void)state;
    write_fixtures();
    gs_write_text("trace", "1 2 1 3 1 1");
    gs_write_text("partial.dot",
                  "digraph { __start0 -> a; a -> b [label=\"1/shut\"]; b -> a [label=\"2/shut\"] }");
    json_t *report = run_replay_json(0, "trace", "--encoding", "text", "--model", "partial.dot");
    assert_string_equal(serialize_field(report, "transitions"), "{\"covered\":2,\"total\":2}");
    assert_string_equal(serialize_field(report, "unjudged_steps"), "3");
    assert_string_equal(serialize_field(report, "beyond_model"), "0");
    gs_write_text("partial.dot",
                  "digraph { __start0 -> a; a -> b [label=\"1/shut\"]; b -> a [label=\"2/open\"] }");
    run_replay_json(1, "trace", "--encoding", "text", "--model", "partial.dot");
    gs_write_text("partial.dot", "digraph { __start0 -> a; a -> b [label=\"4/shut\"] }");
    gs_expect_error(
        gs_run_greystate("replay", "lock.c", "trace", "--encoding", "text", "--model", "partial.dot"),
        "\"4\" is only in this model");
}

static void logged_outputs_are_compared_with_the_target(void **state) {
    (void)state;
    write_fixtures();
    gs_write_text("trace", "1 / shut\n1 -> \"shut\" # second\n1/open, 2/forced, 3/(halted)\n");
    assert_string_equal(serialize_field(run_replay_json(0, "trace", "--encoding", "text"), "steps"), "4");
    gs_expect_status(
        gs_run_greystate("corpus", "convert", "lock.c", "trace", "--encoding", "text", "-o", "a"), 0);
    gs_write_text("trace", "1 / shut\n2\n1 / shut down\n");
    assert_string_equal(
        serialize_field(run_replay_json(1, "trace", "--encoding", "text"), "trace_disagreements"),
        "[{\"inputs\":[\"1\",\"2\",\"1\"],\"file\":\"trace\",\"trace\":\"shut down\","
        "\"target\":\"shut\",\"entries\":1}]");
    gs_expect_status(gs_run_greystate("corpus", "convert", "lock.c", "trace", "--encoding", "text", "--to",
                                      "text", "-o", "c"),
                     0);
    assert_string_equal(gs_read_text("c/trace"), "1\n2\n1\n");
    gs_expect_error(
        gs_run_greystate("corpus", "minimize", "lock.c", "trace", "--encoding", "text", "-o", "b"),
        "trace has the output \"shut down\" at step 3, where the target gives \"shut\"");
    gs_expect_error(
        gs_run_greystate("learn", "right.dot", "--corpus", "trace", "--encoding", "text", "-o", "run"),
        "at step 3");
}

static void replay_rejects_an_unknown_token_and_an_abbadingo_file(void **state) {
    (void)state;
    write_fixtures();
    gs_write_text("text/y", "1\r\n1 l 1\r\n");
    gs_write_text("text/z", "1 1 x");
    gs_expect_error(gs_run_greystate("replay", "lock.c", "text", "--encoding", "text"),
                    "text/y, line 2: \"l\" is an unknown token");
    gs_write_text("words", "2 3\n1 2 1 2\n1 1 3\n");
    gs_expect_error(gs_run_greystate("replay", "lock.c", "words", "--encoding", "text"),
                    "is an Abbadingo file");
}

static void concatenated_messages_need_the_raw_encoding(void **state) {
    (void)state;
    gs_write_text("inputs", "user=\"USER bob\\r\\n\"\nquit=\"QUIT\\r\\n\"\n");
    gs_write_text("seed", "USER bob\r\nQUIT\r\nQUIT\r\n");
    const char *command = "greystate corpus convert --exec cat --inputs @inputs seed --to text -o words";
    gs_expect_error(gs_run_shell(command), "add --encoding raw");
    gs_expect_error(gs_run_shell(gs_format_string("%s --encoding text", command)), "Use --encoding raw");
    gs_expect_error(gs_run_shell(gs_format_string("%s --encoding fuzz", command)), "Use --encoding raw");
    gs_expect_status(gs_run_shell(gs_format_string("%s --encoding raw", command)), 0);
    assert_string_equal(gs_read_text("words/seed"), "user\nquit\nquit\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(replay_reports_each_finding_with_its_shortest_word),
        gs_scratch_test(replay_reports_each_disagreement_with_its_shortest_prefix),
        gs_scratch_test(replay_rejects_a_wrong_encoding_or_missing_corpus),
        gs_scratch_test(control_characters_in_file_names_are_escaped),
        gs_scratch_test(minimize_preserves_coverage_transitions_and_findings),
        gs_scratch_test(output_directory_must_be_empty_and_outside_the_corpus),
        gs_scratch_test(convert_round_trips_words_through_all_encodings),
        gs_scratch_test(export_covers_the_model_with_seeds_that_do_not_crash),
        gs_scratch_test(libfuzzer_loads_the_exported_seeds_and_dictionary),
        gs_scratch_test(replay_judges_only_the_transitions_of_a_partial_model),
        gs_scratch_test(logged_outputs_are_compared_with_the_target),
        gs_scratch_test(replay_rejects_an_unknown_token_and_an_abbadingo_file),
        gs_scratch_test(concatenated_messages_need_the_raw_encoding),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
