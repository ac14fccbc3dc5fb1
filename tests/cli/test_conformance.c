/* greystate test, the example of docs/library.md, and the benchmark of learner-oracle pairs. */
#include "tests/support/process.h"

static const char *format_door_model(const char *last_output) {
    return gs_format_string("digraph {\n__start0 -> shut;\n"
                            "shut -> open [label=\"pull / creak\"];\nshut -> shut [label=\"lock / no\"];\n"
                            "open -> ajar [label=\"pull / creak\"];\nopen -> shut [label=\"lock / click\"];\n"
                            "ajar -> open [label=\"pull / bang\"];\najar -> ajar [label=\"lock / %s\"];\n}\n",
                            last_output);
}

static const char *get_string_field(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void conforming_target_is_reported_with_a_state_bound(void **unused) {
    (void)unused;
    gs_write_text("door.dot", format_door_model("no"));
    assert_contains(
        gs_expect_status(
            gs_run_greystate("test", "door.dot", "door.dot", "--oracles", "hsi", "--horizon", "3"), 0)
            ->out,
        "unless it has more than 6 states");
    json_t *result =
        gs_parse_json(gs_expect_status(gs_run_greystate("test", "door.dot", "door.dot", "--json"), 0)->out);
    assert_string_equal(get_string_field(result, "verdict"), "tested");
    result = gs_parse_json(
        gs_expect_status(
            gs_run_greystate("test", "door.dot", "door.dot", "--oracles", "random-walk", "--json"), 0)
            ->out);
    assert_string_equal(get_string_field(result, "verdict"), "incomplete");
}

static void difference_includes_a_reproduction_command(void **unused) {
    (void)unused;
    gs_write_text("door.dot", format_door_model("no"));
    gs_write_text("worn door.dot", format_door_model("stuck"));
    assert_contains(gs_expect_status(gs_run_greystate("test", "worn door.dot", "door.dot"), 1)->out,
                    "lock / stuck   but the model says  no");
    json_t *result = gs_parse_json(
        gs_expect_status(gs_run_greystate("test", "worn door.dot", "door.dot", "--json"), 1)->out);
    const char *command = get_string_field(json_object_get(result, "difference"), "command");
    assert_true(g_str_has_suffix(gs_expect_status(gs_run_shell(command), 0)->out, "stuck\n"));
}

static void exported_suite_passes_on_the_model_and_fails_on_a_mutant(void **unused) {
    (void)unused;
    gs_write_text("door.dot", format_door_model("no"));
    gs_write_text("worn.dot", format_door_model("stuck"));
    gs_expect_status(gs_run_greystate("test", "door.dot", "door.dot", "--suite", "suite.jsonl"), 0);
    g_auto(GStrv) lines = g_strsplit(gs_read_text("suite.jsonl"), "\n", -1);
    assert_int_equal(json_integer_value(json_object_get(gs_parse_json(lines[0]), "extra_states")), 1);
    int failed_test_count = 0;
    for (char **line = lines + 1; **line; line++) {
        json_t *test = gs_parse_json(*line);
        const char *inputs = "";
        const char *outputs = "";
        for (size_t i = 0; i < json_array_size(json_object_get(test, "inputs")); i++) {
            inputs = gs_format_string("%s %s", inputs,
                                      json_string_value(json_array_get(json_object_get(test, "inputs"), i)));
            outputs = gs_format_string(
                "%s%s\n", outputs, json_string_value(json_array_get(json_object_get(test, "outputs"), i)));
        }
        assert_string_equal(gs_run_shell(gs_format_string("greystate run door.dot%s", inputs))->out, outputs);
        failed_test_count +=
            strcmp(gs_run_shell(gs_format_string("greystate run worn.dot%s", inputs))->out, outputs) != 0;
    }
    assert_true(failed_test_count > 0);
}

static void a_harness_is_tested_in_process_and_as_a_black_box(void **unused) {
    (void)unused;
    gs_write_text("door.dot", format_door_model("no"));
    gs_write_text("worn.dot", format_door_model("stuck"));
    gs_write_text("door.c",
                  "#include <greystate/harness.h>\n"
                  "const gs_input gs_inputs[] = {{.name = \"lock\"}, {.name = \"pull\"}, {0}};\n"
                  "static int at;\n"
                  "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                  "    gs_output(input ? at == 2 ? \"bang\" : \"creak\" : at == 1 ? \"click\" : \"no\");\n"
                  "    at = input ? at == 1 ? 2 : 1 : at == 1 ? 0 : at;\n"
                  "}\n");
    gs_expect_status(gs_run_greystate("test", "door.c", "door.dot"), 0);
    gs_expect_status(gs_run_greystate("test", "door.c", "worn.dot"), 1);
    gs_expect_status(gs_run_greystate("test", "door.c", "door.dot", "--black-box", "--oracles", "hads"), 0);
    gs_expect_status(gs_run_greystate("test", "door.c", "worn.dot", "--black-box"), 1);
}

static void invalid_arguments_are_rejected(void **unused) {
    (void)unused;
    gs_write_text("door.dot", format_door_model("no"));
    gs_write_text("bell.dot", "digraph { __start0 -> s; s -> s [label=\"ring / ding\"]; }");
    gs_expect_error(gs_run_greystate("test", "door.dot"), "one model");
    gs_expect_error(gs_run_greystate("test", "door.dot", "bell.dot"), "\"ring\"");
    gs_expect_error(gs_run_greystate("test", "door.dot", "door.dot", "--oracles", "tea-leaves"), "hads");
    gs_expect_error(gs_run_greystate("test", "door.dot", "door.dot", "--suite", "./door.dot"), "overwrite");
    gs_expect_error(gs_run_greystate("test", "door.dot", "door.dot", "--suite", "s", "--horizon", "40"),
                    "1 GB");
    assert_string_equal(gs_read_text("door.dot"), format_door_model("no"));
}

static void the_library_example_learns_its_turnstile(void **unused) {
    (void)unused;
    const char *stdout_text = gs_expect_status(gs_run_program("embed-example"), 0)->out;
    assert_contains(stdout_text, "learned 5 states\n");
    assert_contains(stdout_text, "one state is not enough: ");
    assert_string_equal(
        gs_run_greystate("run", "turnstile.dot", "coin", "push", "push", "coin", "coin", "coin", "coin")->out,
        "clink\nturns\nlocked\nclink\nclink\nclink\njammed\n");
}

static void benchmark_reports_each_learner_oracle_pair(void **unused) {
    (void)unused;
    gs_write_text("models/door.dot", format_door_model("no"));
    gs_write_text("models/worn.dot", format_door_model("stuck"));
    const char *table =
        gs_expect_status(gs_run_program("bench-pairs", "--pair", "kv:wp", "--pair", "lstar:pac", "--seeds",
                                        "2", "--own-stop", "--csv", "runs.csv", "models"),
                         0)
            ->out;
    assert_true(g_regex_match_simple("^lstar:pac +4/4 +\\d+ +\\d+ +2\\.00 ", table, G_REGEX_MULTILINE, 0));
    assert_contains(gs_read_text("runs.csv"), "\n\"worn.dot\",\"kv:wp\",2,1,3,");
    gs_expect_error(gs_run_program("bench-pairs", "--pair", "guess:w", "models"), "lsharp");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(conforming_target_is_reported_with_a_state_bound),
        gs_scratch_test(difference_includes_a_reproduction_command),
        gs_scratch_test(exported_suite_passes_on_the_model_and_fails_on_a_mutant),
        gs_scratch_test(a_harness_is_tested_in_process_and_as_a_black_box),
        gs_scratch_test(invalid_arguments_are_rejected),
        gs_scratch_test(the_library_example_learns_its_turnstile),
        gs_scratch_test(benchmark_reports_each_learner_oracle_pair),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
