/* End-to-end tests of check, diff and export. */
#include "model/formats/formats.h"
#include "tests/support/machines.h"
#include "tests/support/process.h"

/* Input 1 logs in. After login, input 2 outputs logout_output. Before login, it outputs
 * unauthenticated_output and leads to unauthenticated_successor. */
static void write_server_model(const char *path, const char *logout_output,
                               const char *unauthenticated_output, const char *unauthenticated_successor) {
    gs_write_text(
        path, gs_format_string("digraph { __start0 -> out\n"
                               "out -> in [label=\"1 / 26\"]; out -> %s [label=\"2 / %s\"]\n"
                               "in -> in [label=\"1 / 25\"]; in -> out [label=\"2 / %s\"]\n"
                               "end -> end [label=\"1 / (halted)\"]; end -> end [label=\"2 / (halted)\"] }\n",
                               unauthenticated_successor, unauthenticated_output, logout_output));
}

static void crash_violates_a_plain_formula_and_is_printed_as_a_lasso(void **state) {
    (void)state;
    write_server_model("m.dot", "bye", "crash:SIGSEGV", "end");
    gs_write_text("p.ltl",
                  "\xef\xbb\xbfsafe: G !out(\"crash:SIGSEGV\") \r\n\r\nG (in(1) -> X !out(bye))\r\n");
    const char *stdout_text = gs_expect_status(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl"), 1)->out;
    assert_contains(stdout_text, "safe: violated\n");
    assert_contains(stdout_text, "first     2 / crash:SIGSEGV\n    for ever  1 / (halted)\n");
    assert_contains(stdout_text, "1: holds\n");
    json_t *report = gs_parse_json(
        gs_expect_status(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl", "--json"), 1)->out);
    const char *id = nullptr;
    int holds = true;
    assert_int_equal(json_unpack(report, "{s[{ss sb}]}", "properties", "id", &id, "holds", &holds), 0);
    assert_string_equal(id, "safe");
    assert_false(holds);
}

static void rers_formulas_ignore_invalid_inputs_and_findings(void **state) {
    (void)state;
    gs_write_text("p.txt", "#inputs [A, B]\n#outputs [Y, Z]\n#0: A comes first\niA\n\n#1:\n(false R ! oY)\n");
    gs_write_text("plain.ltl", "in(1)\n");
    write_server_model("invalid.dot", "bye", "invalid_input", "out");
    write_server_model("error.dot", "bye", "error_7", "end");
    for (const char *const *model = (const char *[]){"invalid.dot", "error.dot", nullptr}; *model; model++) {
        assert_string_equal(
            gs_expect_status(gs_run_greystate("check", *model, "--ltl", "p.txt", "--rers", "ltl"), 1)->out,
            "0,true\n1,false\n");
        gs_expect_status(gs_run_greystate("check", *model, "--ltl", "plain.ltl"), 1);
    }
    assert_string_equal(
        gs_expect_status(gs_run_greystate("check", "error.dot", "--rers", "reachability"), 0)->out,
        "7,true\n");
}

static void semantics_option_selects_the_step_of_an_output(void **state) {
    (void)state;
    write_server_model("m.dot", "bye", "bye", "out");
    gs_write_text("p.ltl", "G (in(2) -> out(bye))\n");
    gs_expect_status(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl"), 1);
    gs_expect_status(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl", "--semantics", "synchronous"), 0);
    gs_expect_error(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl", "--semantics", "x"),
                    "alternating, synchronous");
}

static void unknown_input_is_an_error_and_unknown_output_is_a_warning(void **state) {
    (void)state;
    write_server_model("m.dot", "bye", "bye", "out");
    gs_write_text("p.ltl", "true\nG !in(3)\n");
    gs_expect_error(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl"), "line 2: there is no input \"3\"");
    gs_write_text("p.ltl", "G !out(by)\n");
    assert_contains(gs_expect_status(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl"), 0)->err,
                    "never gives the output \"by\"");
    gs_expect_error(gs_run_program("env", "PATH=.", GS_PROGRAM, "check", "m.dot", "--ltl", "p.ltl"),
                    "Install the package lbt");
}

static void learn_proves_a_property_of_an_enumerated_program_and_confirms_a_violation(void **state) {
    (void)state;
    gs_write_text("lamp.c", "#include <greystate/harness.h>\n"
                            "const gs_input gs_inputs[] = {{.name = \"press\"}, {.name = \"look\"}, {0}};\n"
                            "static int lit;\n"
                            "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                            "    lit ^= input == 0;\n"
                            "    gs_output(lit ? \"on\" : \"off\");\n"
                            "}\n");
    gs_write_text("p.ltl", "G F in(press) -> G F out(on)\nG F out(on)\n");
    const char *stdout_text =
        gs_expect_status(
            gs_run_greystate("learn", "lamp.c", "-o", "run", "--fuzzer", "none", "--ltl", "p.ltl"), 1)
            ->out;
    assert_contains(stdout_text, "0: holds, proved");
    assert_contains(stdout_text, "only sequences of these inputs: press look\n");
    assert_contains(stdout_text, "1: violated, confirmed");
    assert_string_equal(gs_expect_status(gs_run_greystate("report", "run", "--rers", "ltl"), 0)->out,
                        "0,true\n1,false\n");
    assert_contains(gs_read_text("run/report.html"), "holds, proved");
}

static void diff_prints_each_difference_with_both_outputs_escaped(void **state) {
    (void)state;
    write_server_model("old.dot", "bye", "no", "out");
    write_server_model("new.dot", "&#27;[2J<b>&amp;lt;", "never", "out");
    assert_contains(gs_expect_status(gs_run_greystate("diff", "old.dot", "old.dot"), 0)->out, "equivalent");
    assert_string_equal(
        gs_expect_status(gs_run_greystate("diff", "old.dot", "new.dot", "--draw", "d.svg"), 1)->out,
        "--- old.dot\n+++ new.dot\n\nThey differ after 1 input:\n- 2 / no\n+ 2 / never\n"
        "\nThey differ after 2 inputs:\n  1 / 26\n- 2 / bye\n+ 2 / \\x1b[2J<b>&lt;\n");
    assert_contains(gs_read_text("d.svg"), "+ \\x1b[2J&lt;b&gt;&amp;lt;</text>");
    json_t *result =
        gs_parse_json(gs_run_greystate("diff", "old.dot", "new.dot", "--json", "--limit", "1")->out);
    assert_int_equal(json_array_size(json_object_get(result, "differences")), 1);
}

static void diff_lists_inputs_missing_from_one_model(void **state) {
    (void)state;
    gs_write_text("a.dot", "digraph { p -> p [label=\"a/x\"] }");
    gs_write_text("b.dot", "digraph { p -> p [label=\"b/x\"] }");
    gs_write_text("ba.dot", "digraph { p -> p [label=\"b/y\"]; p -> p [label=\"a/x\"] }");
    assert_contains(gs_expect_status(gs_run_greystate("diff", "a.dot", "ba.dot"), 1)->out,
                    "Only ba.dot has the input b\nThe models differ in their inputs");
    gs_expect_error(gs_run_greystate("diff", "a.dot", "b.dot"), "no input in common");
    gs_expect_error(gs_run_greystate("diff", "a.dot", "none.dot"), "none.dot");
}

static void diff_compares_the_initial_output_of_a_dfa(void **state) {
    (void)state;
    gs_write_text("a.dot", "digraph { p [shape=doublecircle]; p -> q -> q [label=a] }");
    gs_write_text("b.dot", "digraph { q -> q [label=a] }");
    assert_contains(gs_expect_status(gs_run_greystate("diff", "a.dot", "b.dot", "--draw", "d.svg"), 1)->out,
                    "- (at the start) / accept\n+ (at the start) / reject\n");
}

static void export_keeps_state_names_and_missing_transitions(void **) {
    gs_write_text(
        "m.dot",
        "digraph { closed -> listening [label=\"open / ok\"]; listening -> closed [label=\"close / bye\"] }");
    gs_expect_status(gs_run_greystate("export", "m.dot", "--minimize", "-o", "m.json"), 0);
    assert_contains(
        gs_expect_status(gs_run_greystate("export", "m.json", "--format", "dot"), 0)->out,
        "\"];\nclosed -> listening [label=\"open / ok\"];\nlistening -> closed [label=\"close / bye\"];\n}");
    const char *svg =
        gs_expect_status(gs_run_greystate("export", "m.json", "--format", "svg", "--fold"), 0)->out;
    assert_contains(svg, ">listening</text>");
    assert_null(strstr(svg, "id=\"a2\""));
    gs_expect_error(gs_run_greystate("export", "m.dot", "--format", "smv"),
                    "state closed has no transition on the input close");
}

static void export_minimizes_a_dfa_unless_its_states_have_names(void **) {
    gs_write_text("m.dot", "digraph { s0 [shape=doublecircle]; s0 -> s1 -> s2 -> s1 [label=a] }");
    assert_contains(gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "json"), 0)->out,
                    "\"states\": 2,");
    gs_write_text("m.dot", "digraph { p [shape=doublecircle]; p -> q -> r -> q [label=a] }");
    assert_contains(gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "json"), 0)->out,
                    "[\"p\", \"q\", \"r\"]");
    assert_contains(
        gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "json", "--minimize"), 0)->out,
        "[\"p\", \"q\"]");
}

static void export_writes_each_format(void **state) {
    (void)state;
    write_server_model("m.dot", "bye", "error_1", "end");
    gs_write_text("m.json",
                  gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "json"), 0)->out);
    gs_expect_status(gs_run_greystate("export", "m.json", "-o", "again.dot"), 0);
    gs_expect_status(gs_run_greystate("diff", "m.dot", "again.dot"), 0);
    assert_contains(gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "smv"), 0)->out,
                    "state : 0..2;");
    assert_contains(gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "svg"), 0)->out,
                    "1, 2 / (halted)");
    const char *folded_svg =
        gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "svg", "--fold"), 0)->out;
    assert_contains(folded_svg, ">error_1</text>");
    assert_null(strstr(folded_svg, "halted"));
    gs_expect_error(gs_run_greystate("export", "m.dot", "--format", "png"), "dot, json, svg, smv");
    gs_expect_error(gs_run_greystate("export", "m.dot"), "needs --format");
}

static void dfa_is_rendered_with_moore_minimal_states(void **state) {
    (void)state;
    gs_write_text("m.dot", "digraph { p [shape=doublecircle]; p -> q -> q [label=a] }");
    const char *svg =
        gs_expect_status(gs_run_greystate("export", "m.dot", "--minimize", "--format", "svg"), 0)->out;
    assert_contains(svg, ">q</text>");
}

static void folding_omits_rejections_and_a_trap_with_high_in_degree(void **state) {
    (void)state;
    g_autoptr(GString) text = g_string_new("digraph {\n");
    for (int state_index = 0; state_index < 10; state_index++)
        g_string_append_printf(text,
                               "s%d -> s%d [label=\"go/on\"]; s%d -> shut [label=\"quit/bye\"];"
                               "s%d -> s%d [label=<a|b<br/>refused>]\n",
                               state_index, (state_index + 1) % 10, state_index, state_index, state_index);
    gs_write_text("m.dot",
                  gs_format_string("%s shut -> gone -> shut [label=<go|quit|a|b<br/>closed>] }", text->str));
    const char *svg =
        gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "svg", "--fold"), 0)->out;
    assert_contains(svg, "go / on");
    assert_true(!strstr(svg, "refused") && !strstr(svg, "bye") && !strstr(svg, "Part of"));
}

static void large_model_is_rendered_partially_with_a_warning(void **state) {
    (void)state;
    gs_random random = {1};
    gs_fault fault = {};
    g_autoptr(gs_mealy) model = gs_create_random_machine(&random, 5000, 2, 2);
    assert_true(gs_mealy_save(model, "m.dot", &fault));
    gs_process *export_process = gs_expect_status(gs_run_greystate("export", "m.dot", "--format", "svg"), 0);
    assert_contains(export_process->out, "of 5000 states");
    assert_contains(export_process->err, "too large to draw whole");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(crash_violates_a_plain_formula_and_is_printed_as_a_lasso),
        gs_scratch_test(rers_formulas_ignore_invalid_inputs_and_findings),
        gs_scratch_test(semantics_option_selects_the_step_of_an_output),
        gs_scratch_test(unknown_input_is_an_error_and_unknown_output_is_a_warning),
        gs_scratch_test(learn_proves_a_property_of_an_enumerated_program_and_confirms_a_violation),
        gs_scratch_test(diff_prints_each_difference_with_both_outputs_escaped),
        gs_scratch_test(diff_lists_inputs_missing_from_one_model),
        gs_scratch_test(diff_compares_the_initial_output_of_a_dfa),
        gs_scratch_test(export_keeps_state_names_and_missing_transitions),
        gs_scratch_test(export_minimizes_a_dfa_unless_its_states_have_names),
        gs_scratch_test(export_writes_each_format),
        gs_scratch_test(dfa_is_rendered_with_moore_minimal_states),
        gs_scratch_test(folding_omits_rejections_and_a_trap_with_high_in_degree),
        gs_scratch_test(large_model_is_rendered_partially_with_a_warning),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
