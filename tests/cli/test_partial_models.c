/* greystate test and diff on models that lack transitions. */
#include "model/compare.h"
#include "model/minimize.h"
#include "tests/support/harnesses.h"
#include "tests/support/machines.h"

/* Minimizes, because a partial model must not have unreachable states. */
static void write_model(const char *path, const gs_mealy *model) {
    g_autoptr(gs_mealy) machine = gs_mealy_minimize(model);
    g_autoptr(GString) text = g_string_new("digraph {\n__start0 -> s0\n");
    for (gs_state state = 0; state < machine->state_count; state++) {
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            if (gs_mealy_has_edge(machine, state, input))
                g_string_append_printf(text, "s%u -> s%u [label=\"%s / %s\"]\n", state, edge.to,
                                       gs_names_get(machine->input_names, input),
                                       gs_names_get(machine->output_names, edge.output));
        }
    }
    gs_write_text(path, g_string_append(text, "}\n")->str);
}

static const char *write_edges(const char *path, const char *edges) {
    gs_write_text(path, gs_format_string("digraph { __start0 -> s0; %s }", edges));
    return path;
}

#define run_for_json(expected_status, ...)                                                                   \
    gs_parse_json(gs_expect_status(gs_run_greystate(__VA_ARGS__, "--json"), (expected_status))->out)

static void expect_specified_word(const gs_mealy *machine, const json_t *inputs) {
    gs_state state = 0;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        gs_symbol input = gs_names_find(machine->input_names, json_string_value(json_array_get(inputs, i)));
        assert_true(gs_mealy_has_edge(machine, state, input));
        state = gs_mealy_get_edge(machine, state, input).to;
    }
}

/* Changes the output or the successor of a transition that `machine`, which is minimal, has. */
static void mutate_transition(gs_mealy *machine, gs_random *random, bool should_change_output) {
    gs_edge *edge = nullptr;
    while (!edge || edge->output == GS_MISSING_OUTPUT)
        edge = &machine->edges.at[gs_random_draw_below(random, machine->edges.count)];
    if (should_change_output)
        edge->output = gs_names_intern(machine->output_names, "changed");
    else
        edge->to = gs_random_draw_below(random, machine->state_count);
}

static void a_right_model_passes_without_some_transitions_and_fails_with_a_wrong_one(void **) {
    gs_random random = {1};
    int wrong_successor_count = 0;
    for (uint32_t trial = 0; trial < 24; trial++) {
        g_autoptr(gs_mealy) target = gs_create_random_machine(&random, 3 + trial % 6, 3, 2 + trial % 2);
        g_autoptr(gs_mealy) partial = gs_delete_random_transitions(&random, target, 10 + trial);
        g_autoptr(gs_mealy) model = gs_mealy_minimize(partial);
        write_model("target.dot", target);
        write_model("model.dot", model);
        run_for_json(0, "test", "target.dot", "model.dot");
        mutate_transition(model, &random, trial % 4 == 0);
        write_model("model.dot", model);
        int expected_status = !gs_mealy_is_equivalent(model, target, nullptr);
        wrong_successor_count += trial % 4 && expected_status;
        json_t *result = run_for_json(expected_status, "test", "target.dot", "model.dot");
        expect_specified_word(model, json_object_get(json_object_get(result, "difference"), "inputs"));
    }
    assert_true(wrong_successor_count >= 10);
}

/* The input c aborts in the initial state, and b aborts after a hundred times a. */
static const char *write_counter_harness(void) {
    return gs_write_harness("counter", "static int count;",
                            "if (input == 0 && count < 100) count++;\n"
                            "if ((input == 2 && !count) || (input == 1 && count == 100)) abort();\n"
                            "gs_output(count ? \"on\" : \"off\");");
}

static void a_harness_gets_only_specified_inputs_and_its_finding_is_reported(void **) {
    const char *harness = write_counter_harness();
    write_edges("safe.dot", "s0 -> s0 [label=\"b / off\"]; s0 -> s1 [label=\"a / on\"];"
                            "s1 -> s1 [label=\"a / on\"]; s1 -> s1 [label=\"c / on\"];");
    json_t *result = run_for_json(0, "test", harness, "safe.dot");
    assert_string_equal(gs_json_get_string(result, "verdict"), "exhaustive");
    assert_true(json_is_true(json_object_get(result, "partial")));
    assert_int_equal(json_array_size(json_object_get(result, "findings")), 0);
    result = run_for_json(0, "test", harness, "safe.dot", "--black-box");
    assert_string_equal(gs_json_get_string(result, "verdict"), "tested");
    assert_int_equal(json_array_size(json_object_get(result, "findings")), 0);

    write_edges("deep.dot",
                "s0 -> s1 [label=\"a / on\"]; s1 -> s1 [label=\"a / on\"]; s1 -> s1 [label=\"b / on\"];");
    result = run_for_json(1, "test", harness, "deep.dot");
    assert_string_equal(gs_json_get_string(json_object_get(result, "difference"), "actual"), "crash:SIGABRT");
    assert_non_null(gs_find_reported_finding(result, "crash:SIGABRT"));

    write_edges("crash.dot", "s0 -> s1 [label=\"c / crash:SIGABRT\"];");
    assert_non_null(gs_find_reported_finding(run_for_json(0, "test", harness, "crash.dot"), "crash:SIGABRT"));
}

static void the_input_filter_stays_after_a_restart_with_a_process_per_word(void **) {
    const char *harness =
        gs_write_harness("leak", "static int reset_count; void gs_reset(void) { reset_count++; }",
                         "if (input == 2) abort();\n"
                         "gs_output(getpid() && reset_count > 20 ? \"late\" : \"ok\");");
    write_edges("model.dot", "s0 -> s0 [label=\"a / ok\"]; s0 -> s0 [label=\"b / ok\"];");
    const char *output =
        gs_expect_status(
            gs_run_greystate("test", harness, "model.dot", "--oracles", "hads", "--horizon", "4"), 0)
            ->out;
    assert_contains(output, "Every word now gets a new process");
    assert_contains(output, "(tested)");
}

static void a_program_gets_only_specified_inputs_even_from_a_corpus(void **) {
    gs_write_text("server.sh", "state=out\nwhile read -r line; do\n  case $state.$line in\n"
                               "    out.login) state=in; echo welcome ;;\n    in.get) echo data ;;\n"
                               "    in.quit) state=out; echo bye ;;\n"
                               "    *) echo $line >> unspecified; echo error ;;\n  esac\ndone\n");
    write_edges("rfc.dot", "s0 -> s1 [label=\"login / welcome\"]; s1 -> s1 [label=\"get / data\"];"
                           "s1 -> s2 [label=\"quit / bye\"];");
    gs_write_text("corpus/trace", "login\nget\nlogin\nget\n");
    json_t *result =
        run_for_json(0, "test", "--exec", "sh server.sh", "--inputs", "login,get,quit,help", "rfc.dot",
                     "--corpus", "corpus", "--encoding", "text", "--oracles", "corpus,hads");
    assert_string_equal(gs_json_get_string(result, "verdict"), "tested");
    assert_int_equal(gs_json_get_integer(result, "states"), 3);
    assert_false(gs_path_exists("unspecified"));
}

/* Returns a ring on a, in which b and c are loops. Only the last state lacks c, and no outputs differ. */
static const char *format_ring(int state_count, const char *last_edge) {
    const char *edges = last_edge;
    for (int i = 0; i < state_count; i++)
        edges = gs_format_string("%s s%d -> s%d [label=\"a / x\"]; s%d -> s%d [label=\"b / x\"]; %s", edges,
                                 i, (i + 1) % state_count, i, i,
                                 i + 1 < state_count ? gs_format_string("s%d -> s%d [label=\"c / x\"];", i, i)
                                                     : "");
    return edges;
}

static void compatible_states_give_no_bound_that_the_suite_has_not_covered(void **) {
    write_edges("target.dot", format_ring(1, "s0 -> s0 [label=\"c / x\"];"));
    write_edges("model.dot", format_ring(12, ""));
    json_t *result = run_for_json(0, "test", "target.dot", "model.dot", "--suite", "suite.jsonl");
    assert_string_equal(gs_json_get_string(result, "verdict"), "incomplete");
    assert_int_equal(gs_json_get_integer(result, "extra_states"), -1);
    assert_contains(gs_read_text("suite.jsonl"), "{\"format\": 1, \"states\": 12, \"extra_states\": -1}\n");
}

static void an_exported_suite_has_only_specified_steps(void **) {
    g_autoptr(gs_mealy) target = gs_create_random_machine(&(gs_random){3}, 4, 3, 4);
    g_autoptr(gs_mealy) model = gs_delete_random_transitions(&(gs_random){3}, target, 20);
    write_model("target.dot", target);
    write_model("model.dot", model);
    const char *output =
        gs_expect_status(gs_run_greystate("test", "target.dot", "model.dot", "--suite", "suite.jsonl"), 0)
            ->out;
    assert_contains(output, "For the words that the model specifies the target conforms");
    g_auto(GStrv) lines = g_strsplit(gs_read_text("suite.jsonl"), "\n", -1);
    assert_int_equal(gs_json_get_integer(gs_parse_json(lines[0]), "extra_states"), 1);
    assert_true(g_strv_length(lines) > model->edges.count);
    for (char **line = lines + 1; **line; line++)
        expect_specified_word(model, json_object_get(gs_parse_json(*line), "inputs"));
}

static void only_a_learned_model_must_have_every_input_of_the_target(void **) {
    write_edges("old.dot", "s0 -> s0 [label=\"a / x\"];");
    write_edges("new.dot", "s0 -> s0 [label=\"a / x\"]; s0 -> s0 [label=\"b / y\"];");
    assert_true(json_is_true(json_object_get(run_for_json(0, "test", "new.dot", "old.dot"), "partial")));
    assert_true(json_is_false(json_object_get(run_for_json(0, "test", "old.dot", "old.dot"), "partial")));
    gs_learn_without_fuzzer("old.dot", "run");
    gs_expect_error(gs_run_greystate("test", "new.dot", "run/model.dot"), "\"b\" is missing");
}

static void diff_compares_the_transitions_that_both_models_have(void **) {
    write_edges("full.dot", "s0 -> s1 [label=\"a / x\"]; s0 -> s0 [label=\"b / no\"];"
                            "s1 -> s1 [label=\"a / no\"]; s1 -> s0 [label=\"b / y\"];"
                            "s0 -> s0 [label=\"c / no\"]; s1 -> s1 [label=\"c / no\"];");
    write_edges("right.dot", "s0 -> s1 [label=\"a / x\"]; s1 -> s0 [label=\"b / y\"];");
    write_edges("wrong.dot", "s0 -> s1 [label=\"a / x\"]; s1 -> s1 [label=\"b / y\"];");
    write_edges("foreign.dot", "s0 -> s1 [label=\"a / x\"]; s1 -> s0 [label=\"d / y\"];");
    assert_contains(gs_expect_status(gs_run_greystate("diff", "full.dot", "right.dot"), 0)->out,
                    "right.dot is partial");
    json_t *result = run_for_json(0, "diff", "right.dot", "full.dot");
    assert_true(json_is_true(json_object_get(result, "left_partial")));
    assert_true(json_is_false(json_object_get(result, "equivalent")));
    assert_true(
        json_is_true(json_object_get(run_for_json(0, "diff", "right.dot", "right.dot"), "equivalent")));
    assert_true(
        json_is_false(json_object_get(run_for_json(0, "diff", "right.dot", "wrong.dot"), "equivalent")));
    assert_contains(
        gs_expect_status(gs_run_greystate("diff", "full.dot", "wrong.dot", "--draw", "d.svg"), 1)->out,
        "  a / x\n  b / y\n- b / no\n+ b / y\n");
    assert_contains(gs_expect_status(gs_run_greystate("diff", "full.dot", "foreign.dot"), 1)->out,
                    "Only foreign.dot has the input d");
}

static void diff_explains_a_list_that_is_read_as_one_input(void **) {
    write_edges("full.dot", "s0 -> s0 [label=\"a / x\\nb / x\"];");
    write_edges("list.dot", "s0 -> s1 [label=\"a / x\"]; s1 -> s1 [label=\"a, b / x\"];");
    const char *output = gs_expect_status(gs_run_greystate("diff", "full.dot", "list.dot"), 1)->out;
    assert_contains(output, "A list of inputs is not split in a partial model");
    assert_contains(output, "The models differ in their inputs");
    assert_null(strstr(output, "agree"));
}

static void unreachable_states_are_named_on_stderr(void **) {
    write_edges("target.dot", "s0 -> s0 [label=\"a / x\"];");
    write_edges("model.dot", "s0 -> s0 [label=\"a / x\"]; Ready -> Ready [label=\"a / wrong\"];");
    gs_write_text("model.json",
                  "{\"format\": 1, \"kind\": \"mealy\", \"inputs\": [\"a\"], \"outputs\": [\"x\"], "
                  "\"next\": [[0], [1]], \"output\": [[0], [0]]}");
    assert_contains(gs_expect_status(gs_run_greystate("test", "target.dot", "model.dot"), 0)->err,
                    "model.dot has unreachable states, whose transitions are not checked: Ready\n");
    assert_string_equal(
        gs_expect_status(gs_run_greystate("diff", "target.dot", "model.json"), 0)->err,
        "greystate: model.json has unreachable states, whose transitions are not checked: s1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_right_model_passes_without_some_transitions_and_fails_with_a_wrong_one),
        gs_scratch_test(a_harness_gets_only_specified_inputs_and_its_finding_is_reported),
        gs_scratch_test(the_input_filter_stays_after_a_restart_with_a_process_per_word),
        gs_scratch_test(a_program_gets_only_specified_inputs_even_from_a_corpus),
        gs_scratch_test(compatible_states_give_no_bound_that_the_suite_has_not_covered),
        gs_scratch_test(an_exported_suite_has_only_specified_steps),
        gs_scratch_test(only_a_learned_model_must_have_every_input_of_the_target),
        gs_scratch_test(diff_compares_the_transitions_that_both_models_have),
        gs_scratch_test(diff_explains_a_list_that_is_read_as_one_input),
        gs_scratch_test(unreachable_states_are_named_on_stderr),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
