#include "base/libc/limits.h"
#include "model/access.h"
#include "model/compare.h"
#include "model/formats/dot_graph.h"
#include "model/minimize.h"
#include "model/moore.h"
#include "tests/model/model_assertions.h"
#include "tests/support/machines.h"

enum { MAX_STATE_COUNT = 5 };

static void assert_equivalent_copy(const gs_mealy *machine, const char *text) {
    gs_fault fault = {};
    g_autoptr(gs_mealy) parsed = parse_model(text);
    g_autoptr(gs_mealy) copy =
        gs_mealy_translate(parsed, machine->input_names, machine->output_names, &fault);
    require(copy);
    assert_int_equal(copy->kind, machine->kind);
    assert_true(gs_mealy_is_equivalent(machine, copy, nullptr));
    if (gs_moore_find_output_conflict(machine) != GS_ABSENT)
        return;
    assert_int_equal(copy->state_count, machine->state_count);
    assert_memory_equal(copy->edges.at, machine->edges.at, machine->edges.count * sizeof(gs_edge));
    for (gs_state state = 0; state < machine->state_count; state++) {
        g_autofree char *expected_name = gs_mealy_format_state_name(machine, state);
        g_autofree char *name = gs_mealy_format_state_name(parsed, state);
        assert_string_equal(name, expected_name);
    }
}

/* The trailing DOT comment forces the cgraph parser. */
static void assert_round_trips(const gs_mealy *machine) {
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_mealy_write_json(machine, text);
    assert_equivalent_copy(machine, text->str);
    gs_mealy_write_dot(machine, g_string_truncate(text, 0));
    assert_equivalent_copy(machine, text->str);
    assert_equivalent_copy(machine, g_string_append(text, "// end\n")->str);
}

static void add_special_names(gs_random *random, gs_names *names, uint32_t count, bool is_empty_allowed) {
    static const char *const fragments[] = {
        "a",    "0",        "007",   "/",        " / ", "\"",     "\\",  "\\n",         "\\N",
        "\n",   "\r",       "\t",    " ",        "|",   "{",      "}",   "<br/>",       ">",
        "&",    "&amp;",    "&#47;", "#",        ";",   "->",     "//",  "/*",          "%s",
        "\x1b", "é",        "状態",  "🙂",       ",",   "\u00a0", "---", "s1",          "start",
        "node", "__start0", ":0.5",  " / push(", "\\l", "&nbsp;", "<",   "\xef\xbb\xbf"};
    while (gs_names_get_count(names) < count) {
        g_autoptr(GString) name = g_string_new(nullptr);
        for (uint32_t length = gs_random_draw_below(random, 5); length > 0; length--)
            g_string_append(name, fragments[gs_random_draw_below(random, G_N_ELEMENTS(fragments))]);
        if (name->len > 0 || is_empty_allowed)
            gs_names_intern(names, name->str);
    }
}

static gs_mealy *replace_names(gs_mealy *machine, gs_names *inputs, gs_names *outputs) {
    gs_names_unref(machine->input_names);
    gs_names_unref(machine->output_names);
    machine->input_names = inputs;
    machine->output_names = outputs;
    return machine;
}

static void arbitrary_names_round_trip(void **state) {
    (void)state;
    gs_random random = {1};
    for (int round = 0; round < 600; round++) {
        gs_names *inputs = gs_names_create();
        gs_names *outputs = gs_names_create_outputs();
        add_special_names(&random, inputs, 3, true);
        add_special_names(&random, outputs, 6, true);
        g_autoptr(gs_mealy) machine = replace_names(
            gs_create_random_machine(&random, 1 + gs_random_draw_below(&random, 4), 3, 4), inputs, outputs);
        machine->kind = round % 2 ? GS_MOORE : GS_MEALY;
        machine->initial_output = gs_random_draw_below(&random, 6);
        assert_round_trips(machine);
    }
}

/* Keeps the transitions of the access tree, and those of state 0, so that every state and input is in use. */
static void remove_random_transitions(gs_random *random, gs_mealy *machine) {
    gs_access_tree access = {};
    gs_access_tree_build(&access, machine);
    for (gs_state state = 1; state < machine->state_count; state++)
        for (gs_symbol input = 0; input < machine->input_count; input++)
            if (access.nodes.at[gs_mealy_get_edge(machine, state, input).to].parent != state &&
                gs_random_draw_below(random, 2))
                gs_mealy_set(machine, state, input, state, GS_MISSING_OUTPUT);
    gs_access_tree_free(&access);
}

static void assign_state_outputs(gs_random *random, gs_mealy *machine) {
    gs_symbol outputs[MAX_STATE_COUNT];
    for (gs_state state = 0; state < MAX_STATE_COUNT; state++)
        outputs[state] = machine->kind == GS_MOORE
                             ? gs_random_draw_below(random, 6)
                             : gs_names_intern(machine->output_names,
                                               gs_random_draw_below(random, 3) ? GS_REJECT : GS_ACCEPT);
    machine->initial_output = outputs[0];
    for (size_t i = 0; i < machine->edges.count; i++)
        machine->edges.at[i].output = outputs[machine->edges.at[i].to];
}

static void partial_machines_of_every_kind_round_trip_with_their_state_names(void **) {
    gs_random random = {3};
    for (int round = 0; round < 3000; round++) {
        gs_names *inputs = gs_names_create();
        gs_names *outputs = gs_names_create_outputs();
        add_special_names(&random, inputs, 3, true);
        add_special_names(&random, outputs, 6, true);
        uint32_t state_count = 1 + gs_random_draw_below(&random, MAX_STATE_COUNT);
        g_autoptr(gs_mealy) machine =
            replace_names(gs_create_random_machine(&random, state_count, 3, 4), inputs, outputs);
        machine->kind = (gs_machine_kind)(round % 3);
        if (machine->kind != GS_MEALY)
            assign_state_outputs(&random, machine);
        remove_random_transitions(&random, machine);
        if (round % 2) {
            machine->state_names = gs_names_create();
            add_special_names(&random, machine->state_names, state_count, false);
        }
        assert_round_trips(machine);
        g_autoptr(gs_mealy) minimal =
            machine->kind == GS_MEALY ? gs_mealy_minimize(machine) : gs_moore_minimize(machine);
        gs_mealy_inherit_state_names(minimal, machine);
        assert_true(gs_mealy_is_equivalent(machine, minimal, nullptr));
        assert_round_trips(minimal);
    }
}

static void an_output_of_maximum_size_round_trips(void **state) {
    (void)state;
    gs_random random = {2};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 2, 2, 2);
    g_autoptr(GString) name = g_string_new(nullptr);
    while (name->len < GS_MAX_OUTPUT_BYTES)
        g_string_append(name, name->len < GS_MAX_OUTPUT_BYTES / 2 ? "é" : "\"");
    gs_mealy_set(machine, 0, 0, gs_mealy_get_edge(machine, 0, 0).to,
                 gs_names_intern(machine->output_names, name->str));
    assert_round_trips(machine);
}

static void ordinary_names_are_written_unescaped_and_parsed_without_cgraph(void **state) {
    (void)state;
    g_autoptr(gs_mealy) machine = parse_model("digraph { s0 -> s0 [label=\"SYN+ACK(V,0)/A & B/C\"] }");
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_mealy_write_dot(machine, text);
    assert_string_equal(text->str, "digraph g {\n__start0 [label=\"\" shape=\"none\"];\n__start0 -> s0;\n"
                                   "s0 [shape=\"circle\" label=\"s0\"];\n"
                                   "s0 -> s0 [label=\"SYN+ACK(V,0) / A & B/C\"];\n}\n");
    g_autoptr(gs_dot_graph) graph = gs_dot_graph_scan(text->str);
    assert_non_null(graph);
}

static void every_dialect_parses_to_the_same_machine(void **state) {
    (void)state;
    static const char *const texts[] = {
        "digraph { q; p; __start0 -> p; p -> q [label=\"a / x\"]; p -> p [label=\"b / y\"]; q -> p "
        "[label=\"a / y\"]; q -> p [label=\"b / y\"] }",
        "digraph { q; p [color=red]; stray; p -> q [label=\"a/x\"]; p -> p [label=\"b /y\"]; q -> p "
        "[label=\" a/ y \"]; q -> p [label=\"b/y\"] }",
        "digraph { s1; s0 -> s1 [label=\"a/x\"]; s0 -> s1 [label=\"a / x\"]; s0 -> s0 [label=\"b/y\"]; s1 -> "
        "s0 [label=\"a/y\"]; s1 -> s0 [label=\"b/y\"] }",
        "digraph { p -> q [label=<a<br />x>]; p -> p [label=<b<BR/>y>]; q -> p [label=<a | b<br/>y>]; "
        "__start0 -> p [label=<b<br/>z>] }",
        "\xef\xbb\xbf\r\n digraph {\r\n\r\np -> q [label=\"a/\\\r\nx\"] \r\nedge [label=\"b/y\"]\rp -> "
        "p\r\nq -> p\r\nq -> p [label=\"a/y\"]\r\n}\r\n\r\n",
        // NOLINTNEXTLINE(readability-redundant-parentheses): they show that no comma is missing
        ("\xef\xbb\xbf {\"format\": 1, \"kind\": \"mealy\", \"inputs\": [\"a\", \"b\"], \"outputs\": [\"x\", "
         "\"y\"],\r\n"
         "\"next\": [[1, 0], [0, 0]], \"output\": [[0, 1], [1, 1]]}"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_transitions(texts[i], GS_MEALY, "0 a/x 1, 0 b/y 0, 1 a/y 0, 1 b/y 0");
}

static void a_label_is_split_at_the_separator_that_the_file_uses(void **state) {
    (void)state;
    g_autoptr(gs_mealy) spaced = parse_model("digraph { p -> p [label=\"GET /a|b / 200\"] }");
    assert_string_equal(gs_names_get(spaced->input_names, 0), "GET /a|b");
    g_autoptr(gs_mealy) unspaced =
        parse_model("digraph { p -> p [label=\"hi/x / y\"]; p -> p [label=\"ho/x\"] }");
    assert_string_equal(gs_names_get(unspaced->input_names, 0), "hi");
    g_autoptr(gs_mealy) mixed =
        parse_model("digraph { p -> p [label=\"GET /a / 200\"]; p -> p [label=\"ho/x\"] }");
    assert_string_equal(gs_names_get(mixed->input_names, 0), "GET /a");
}

static void moore_and_dfa_transitions_have_the_output_of_their_successor(void **state) {
    (void)state;
    assert_transitions(
        "digraph { p [label=\"p|0\"]; q [label=\"{ q | 1 }\"]; p -> q [label=a]; q -> p [label=a] }",
        GS_MOORE, "0 a/1 1, 1 a/0 0");
    assert_transitions("digraph { p [label=\"p / 0\"]; p -> p [label=a] }", GS_MOORE, "0 a/0 0");
    assert_transitions("digraph { p [shape=doublecircle]; p -> q [label=0]; q -> p [label=0] }", GS_DFA,
                       "0 0/reject 1, 1 0/accept 0");
}

static void an_invalid_model_is_rejected_with_its_cause(void **state) {
    (void)state;
    assert_parse_error("digraph { p -> p [label=\"a/x\"]; p -> p [label=\"a/y\"] }",
                       "state p has two transitions on the input a");
    assert_parse_error("digraph { p -> p [label=\"a/x\"]; p -> q [label=\"a/x\"] }", "not deterministic");
    assert_parse_error("digraph { p -> q [label=\"a/x\"] }", "state q has no transition on the input a");
    assert_parse_error("digraph { p -> p [label=\"a/x\"]; p -> p [label=b] }",
                       "labelled \"b\", has no output");
    assert_parse_error("digraph { p [label=\"p|0\"]; p -> q -> q [label=a] }", "state q has no output");
    assert_parse_error("digraph { p -> p }", "has no label");
    assert_parse_error("digraph { __start0 -> p; __start0 -> q }", "both p and q are initial");
    assert_parse_error("digraph { p }", "no transitions");
    assert_parse_error("graph { p -- p }", "no direction");
    assert_parse_error("digraph { p } digraph { q }", "more than one graph");
    assert_parse_error("", "no graph");
    assert_parse_error("{\"format\": 1, \"verdict\": \"tested\"}", "not a model");
    assert_parse_error("{\"format\": 1, \"kind\": \"mealy\", \"inputs\": [\"a\"], \"outputs\": [\"x\"], "
                       "\"next\": [[1]], \"output\": [[0]]}",
                       "state 0 has no valid \"next\" for the input a");
}

static void a_malformed_file_does_not_affect_the_next_parse(void **state) {
    (void)state;
    static const char *const malformed_texts[] = {"digraph {\n p -> \"q", "digraph {\n p -> <q",
                                                  "digraph {\n /* p", "digraph {\n p -> -> <<<"};
    for (size_t i = 0; i < G_N_ELEMENTS(malformed_texts); i++) {
        assert_parse_error(malformed_texts[i], "line 2");
        assert_transitions("digraph { p -> p [label=\"a/x\"] } /* ", GS_MEALY, "0 a/x 0");
        assert_transitions("digraph { p -> p [label=\"a/x\"] } \"", GS_MEALY, "0 a/x 0");
        assert_transitions("digraph { p -> p [label=\"b/x\"] }", GS_MEALY, "0 b/x 0");
    }
}

static void smv_has_a_case_per_transition_and_numbers_invalid_identifiers(void **state) {
    (void)state;
    g_autoptr(gs_mealy) machine =
        parse_model("digraph { p -> q [label=\"7/ok\"]; q -> p [label=\"7/no&#10;way\"] }");
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_mealy_write_smv(machine, text);
    assert_contains(text->str, "-- out3 is \"no\\nway\"\n");
    assert_contains(text->str, "next(state) := case\n    state = 0 : case input = in_7 : 1; esac;\n");
    assert_contains(
        text->str,
        "state = 0 : case input = in_7 : out_ok; esac;\n    state = 1 : case input = in_7 : out3; esac;\n");
}

static void smv_defines_state_names_and_assigns_to_no_constant(void **) {
    g_autoptr(gs_mealy) machine = parse_model("digraph { idle -> idle [label=\"a/x\"] }");
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_mealy_write_smv(machine, text);
    assert_contains(text->str, "VAR\n  input : {in_a};\n");
    assert_contains(text->str, "DEFINE\n  state := 0;\n  state_idle := 0;\nASSIGN\n  output := case\n");
}

static void smv_of_a_machine_without_states_has_no_range(void **) {
    g_autoptr(gs_mealy) model = gs_create_random_machine(&(gs_random){1}, 1, 2, 2);
    g_autoptr(gs_mealy) empty_model = gs_mealy_create_like(model);
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_mealy_write_smv(empty_model, text);
    assert_string_equal(text->str, "MODULE main\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arbitrary_names_round_trip),
        cmocka_unit_test(partial_machines_of_every_kind_round_trip_with_their_state_names),
        cmocka_unit_test(an_output_of_maximum_size_round_trips),
        cmocka_unit_test(ordinary_names_are_written_unescaped_and_parsed_without_cgraph),
        cmocka_unit_test(every_dialect_parses_to_the_same_machine),
        cmocka_unit_test(a_label_is_split_at_the_separator_that_the_file_uses),
        cmocka_unit_test(moore_and_dfa_transitions_have_the_output_of_their_successor),
        cmocka_unit_test(an_invalid_model_is_rejected_with_its_cause),
        cmocka_unit_test(a_malformed_file_does_not_affect_the_next_parse),
        cmocka_unit_test(smv_has_a_case_per_transition_and_numbers_invalid_identifiers),
        cmocka_unit_test(smv_defines_state_names_and_assigns_to_no_constant),
        cmocka_unit_test(smv_of_a_machine_without_states_has_no_range),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
