/* What a verdict rests on, and what it claims. */
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

/* Input c hangs in the initial state, after which timeouts are shortened. After two other inputs it is slow,
 * in the same loop, and leads to an error. The slow step takes a small fraction of the timeout. */
static const char *write_slow_harness(void) {
    return gs_write_harness(
        "slow",
        "static int phase;\n__attribute__((noinline)) static void spin(unsigned long count) {\n"
        "    for (volatile unsigned long i = 0; i < count; i++) {}\n}",
        "if (phase == 0 && input == 2) spin(-1);\n"
        "if (phase == 3) gs_error(\"late\");\n"
        "if (phase == 2 && input != 2) gs_error(\"early\");\n"
        "if (phase == 2) { spin(4000000); gs_output(\"slow\"); }\nphase++;");
}

/* The model of that harness, with the given edge for the slow step. */
static const char *write_slow_model(const char *slow_edge) {
    g_autoptr(GString) text = g_string_new("digraph {\n__start0 -> s0\n");
    static const char *const edges[][3] = {
        {"s0 -> s1", "ab", "(none)"}, {"s0 -> end", "c", "hang"},   {"s1 -> s2", "abc", "(none)"},
        {"s2 -> end", "ab", "early"}, {"s3 -> end", "abc", "late"}, {"end -> end", "abc", "(halted)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
        for (const char *input = edges[i][1]; *input; input++)
            g_string_append_printf(text, "%s [label=\"%c / %s\"]\n", edges[i][0], *input, edges[i][2]);
    gs_write_text("model.dot", gs_format_string("%s%s\n}\n", text->str, slow_edge));
    return "model.dot";
}

static const char *get_assumption_names(const json_t *report) {
    const json_t *assumptions = json_object_get(report, "assumptions");
    require(json_is_array(assumptions));
    const char *names = "";
    for (size_t i = 0; i < json_array_size(assumptions); i++)
        names = gs_format_string(i ? "%s %s" : "%s%s", names,
                                 gs_json_get_string(json_array_get(assumptions, i), "name"));
    return names;
}

static json_t *test_slow_harness(const char *model, const char *mode_option, int expected_status) {
    return gs_parse_json(gs_expect_status(gs_run_greystate("test", "slow.c", model, "--timeout", "0.2",
                                                           "--oracles", "hads", "--json", mode_option),
                                          expected_status)
                             ->out);
}

static void expect_slow_step_is_no_hang(const char *mode_option) {
    json_t *report = gs_learn_without_fuzzer(write_slow_harness(), "run", "--timeout", "0.2", "--oracles",
                                             "hads", "--no-checkup", mode_option);
    assert_string_equal(gs_json_get_string(report, "verdict"), "tested");
    assert_string_equal(get_assumption_names(report), "timeout");
    assert_int_equal(gs_json_get_integer(report, "states"), 5);
    assert_int_equal(json_array_size(json_object_get(report, "findings")), 3);
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(report, "hang")), "c");
    const char *right_model = write_slow_model("s2 -> s3 [label=\"c / slow\"]");
    gs_expect_status(gs_run_greystate("diff", "run/model.dot", right_model), 0);
    assert_string_equal(gs_json_get_string(test_slow_harness(right_model, mode_option, 0), "verdict"),
                        "tested");

    json_t *result = test_slow_harness(write_slow_model("s2 -> end [label=\"c / hang\"]"), mode_option, 1);
    assert_string_equal(gs_json_get_string(json_object_get(result, "difference"), "actual"), "slow");
}

static void a_slow_step_is_no_hang_with_snapshots(void **) {
    expect_slow_step_is_no_hang(nullptr);
}

static void a_slow_step_is_no_hang_in_a_runner_process(void **) {
    expect_slow_step_is_no_hang("--fresh");
}

static void a_slow_step_is_no_hang_behind_the_cache(void **) {
    expect_slow_step_is_no_hang("--black-box");
}

enum { PROVEN_STATE_COUNT = 50 * 51 };

static void prove_large_model(void) {
    json_t *report = gs_learn_without_fuzzer(
        gs_write_harness("t", "static int x, y;",
                         "if (input == 0) x = (x + 1) % 50; if (input == 1) y = (y + 1) % 51;\n"
                         "if (input == 2 && x == 49 && y == 50) gs_output(\"corner\");"),
        "run");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_int_equal(gs_json_get_integer(report, "states"), PROVEN_STATE_COUNT);
}

/* Random walks give no evidence, so any verdict is that of the earlier run. */
static const char *resume_without_new_evidence(const char *option) {
    return gs_json_get_string(gs_learn_without_fuzzer("t.c", "run", "--resume", "--oracles", "random-walk",
                                                      "--time", "0.01", option),
                              "verdict");
}

static void evidence_carries_over_to_the_same_subject(void **) {
    prove_large_model();
    assert_string_equal(resume_without_new_evidence(nullptr), "exhaustive");
    assert_string_equal(resume_without_new_evidence("--seed=9"), "exhaustive");
}

static void evidence_does_not_carry_over_to_another_timeout(void **) {
    prove_large_model();
    for (int i = 0; i < 2; i++) {
        assert_string_equal(resume_without_new_evidence("--timeout=7"), "incomplete");
        assert_int_equal(gs_json_get_integer(gs_read_json("run/report.json"), "states"), PROVEN_STATE_COUNT);
    }
}

static void evidence_does_not_carry_over_to_another_reset_mode(void **) {
    prove_large_model();
    /* With a process for each word the replay would take minutes, and --time does not end it. */
    gs_process *process = gs_start_process("greystate", "learn", "t.c", "-o", "run", "--resume", "--fresh",
                                           "--fuzzer", "none", "--jobs", "1");
    gs_wait_until(gs_assert_running(process) && strstr(process->err, "3 inputs"));
    gs_expect_status(gs_interrupt_process(process), 0);
    json_t *report = gs_read_json("run/report.json");
    assert_string_equal(gs_json_get_string(report, "verdict"), "incomplete");
    assert_int_equal(gs_json_get_integer(report, "states"), PROVEN_STATE_COUNT);
}

static void evidence_does_not_carry_over_to_an_edited_model(void **) {
    prove_large_model();
    gs_expect_status(gs_run_program("sed", "-i", "s/corner/edited/", "run/model.dot"), 0);
    const char *edited_model = gs_read_text("run/model.dot");
    assert_string_equal(resume_without_new_evidence(nullptr), "incomplete");
    assert_null(strstr(gs_read_text("run/model.dot"), "edited"));
    assert_string_equal(gs_read_text("run/model-edited-1.dot"), edited_model);
}

static json_t *learn_guarded_error(const char *input_declaration) {
    gs_write_text("t.c",
                  gs_format_string("#include <greystate/harness.h>\n"
                                   "const gs_input gs_inputs[] = {%s, {0}};\n"
                                   "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                                   "    if (size == 9) gs_error(\"long\");\n    gs_output(\"ok\");\n}\n",
                                   input_declaration));
    json_t *report = gs_learn_without_fuzzer("t.c", "run");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_string_equal(get_assumption_names(report), "");
    assert_true(json_equal(json_object_get(report, "alphabet"), gs_parse_json("[\"get\"]")));
    assert_true(json_equal(json_object_get(report, "unreachable_by_alphabet"), gs_parse_json("[\"long\"]")));
    return report;
}

static void an_error_is_unreachable_if_the_inputs_are_abstract(void **) {
    json_t *report = learn_guarded_error("{.name = \"get\"}");
    assert_true(json_equal(json_object_get(report, "unreachable"), gs_parse_json("[\"long\"]")));
}

static void an_error_is_unreachable_only_by_the_alphabet_if_inputs_carry_bytes(void **) {
    json_t *report = learn_guarded_error("GS_MESSAGE(\"get\", \"GET\")");
    assert_true(json_equal(json_object_get(report, "unreachable"), gs_parse_json("[]")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_slow_step_is_no_hang_with_snapshots),
        gs_scratch_test(a_slow_step_is_no_hang_in_a_runner_process),
        gs_scratch_test(a_slow_step_is_no_hang_behind_the_cache),
        gs_scratch_test(evidence_carries_over_to_the_same_subject),
        gs_scratch_test(evidence_does_not_carry_over_to_another_timeout),
        gs_scratch_test(evidence_does_not_carry_over_to_another_reset_mode),
        gs_scratch_test(evidence_does_not_carry_over_to_an_edited_model),
        gs_scratch_test(an_error_is_unreachable_if_the_inputs_are_abstract),
        gs_scratch_test(an_error_is_unreachable_only_by_the_alphabet_if_inputs_carry_bytes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
