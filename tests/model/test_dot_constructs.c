/* Each DOT construct that changes the machine is honoured or refused. */
#include "tests/model/model_assertions.h"

/* Apostrophes in `statements` stand for quotes. */
static char *create_digraph(const char *statements) {
    return g_strdelimit(g_strdup_printf("digraph g { %s }", statements), "'", '"');
}

static void assert_machine(const char *statements, gs_machine_kind kind, const char *expected) {
    g_autofree char *text = create_digraph(statements);
    assert_transitions(text, kind, expected);
}

static void assert_refused(const char *statements, const char *expected_message) {
    g_autofree char *text = create_digraph(statements);
    assert_parse_error(text, expected_message);
}

static void assert_loop(const char *attributes, const char *expected) {
    g_autofree char *statement = g_strdup_printf("p -> p [%s]", attributes);
    assert_machine(statement, GS_MEALY, expected);
}

/* `marks` come after a cycle of p and q, whose first edge starts at p. */
static void assert_q_is_initial(const char *marks) {
    g_autofree char *statements = g_strconcat("p -> q [label='a/x']; q -> p [label='a/y'];", marks, nullptr);
    assert_machine(statements, GS_MEALY, "0 a/y 1, 1 a/x 0");
}

static void assert_state_names(const char *statements, const char *expected) {
    g_autofree char *text = create_digraph(statements);
    g_autoptr(gs_mealy) machine = parse_model(text);
    g_autoptr(GString) names = g_string_new(nullptr);
    for (gs_state state = 0; state < machine->state_count; state++) {
        g_autofree char *name = gs_mealy_format_state_name(machine, state);
        g_string_append_printf(names, "%s;", name);
    }
    assert_string_equal(names->str, expected);
}

static void each_line_of_a_label_is_a_transition(void **) {
    static const char *const labels[] = {
        "label='a / x\nb / y'",
        "label='a/x\\nb/y'",
        "label='a / x\\lb / y\\l'",
        "label='\\na / x\\r\\r  b / y'",
        "label='a /\\nx\\nb\\n/ y'",
        "label=<a / x<br/>b / y>",
        "label=<a/x<BR ALIGN='LEFT'/>b/y<BR ALIGN='LEFT'/>>",
        "label=<<table><tr><td>a</td><td>x</td></tr><hr/><tr><td>b / y</td></tr></table>>",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        assert_loop(labels[i], "0 a/x 0, 0 b/y 0");
    assert_machine("p [shape=doublecircle]; p -> p [label='a\\nb']", GS_DFA, "0 a/accept 0, 0 b/accept 0");
    assert_refused("p -> p [label='a / x\\ny']", "labelled \"a / x\\ny\", has no output");
    assert_refused("p -> p [label='a\\nb / y']", "has no output for \"a\"");
    assert_refused("p -> p [label='a / x\\na / y']", "not deterministic");
    assert_refused("p -> p [label='\\n']", "has no label");
}

static void markup_and_wrapping_are_not_part_of_names(void **) {
    static const char *const labels[] = {
        "label='a\\n/\\nx'",
        "label='a\\n-----\\nx'",
        "label='a\u00a0/\u00a0x'",
        "label=<<b>a</b> / <FONT COLOR='red'>x</FONT>>",
        "label=<<i>a</i><br/><!-- <b> / y -->x>",
        "label=<a<br/>x<br align='left'/>>",
        "label=<a<br/>/ x>",
        "label=<a&nbsp;/&nbsp;x>",
        "label=<\n<table>\n  <tr>\n <td>a</td>\n <td>/</td>\n <td>x</td>\n </tr>\n</table>\n>",
        "label=<<table><tr><td>a</td></tr><tr><td>x</td></tr></table>>",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        assert_loop(labels[i], "0 a/x 0");
    assert_loop("label=<&lt;a&#47;b&gt;<br/>&amp;lt;&epsilon;>", "0 <a/b>/&lt;ε 0");
    assert_loop("label=<a<br/>x / y>", "0 a/x / y 0");
    assert_machine("p -> p [label=<a<br/>x>]; p -> p [label=<GET /b<br/>y/z>]", GS_MEALY,
                   "0 a/x 0, 0 GET /b/y/z 0");
}

static void unsupported_markup_is_refused_only_where_it_defines_the_machine(void **) {
    assert_refused("p -> p [label=<a / <img src='x.png'/>>]", "the HTML label");
    assert_refused("p -> p [label=<a / &hearts;>]", "the HTML label");
    assert_refused("p -> p [label=<<s>a / x</s>>]", "the HTML label");
    assert_refused("p -> p [label=<<table><tr><td>a</td><td>b</td><td>x</td></tr></table>>]",
                   "the HTML label");
    assert_refused("p [label=<<img src='x.png'/>>]; p -> p [label=a]", "the HTML label");
    assert_machine("p [label=<<img src='x.png'/>>]; p -> p [label='a/x']", GS_MEALY, "0 a/x 0");
    assert_machine("p [label=<<img src='x.png'/>> shape=doublecircle]; p -> p [label=a]", GS_DFA,
                   "0 a/accept 0");
}

static void escape_sequences_stand_for_names(void **) {
    assert_machine("p -> q [label='\\T\\H / \\E \\G']", GS_MEALY, "0 pq/p->q g 1");
    assert_loop("label='a\\\\n\\\\T / \\x00'", "0 a\\n\\T/\\x00 0");
    assert_machine("p [label='{<in> x | <out> \\N\\|}']; p -> p [label=a]", GS_MOORE, "0 a/p| 0");
}

static void any_label_attribute_may_hold_the_transition(void **) {
    assert_loop("xlabel='a/x'", "0 a/x 0");
    assert_loop("label=' ' taillabel='a/x'", "0 a/x 0");
    assert_loop("label='a/x' headlabel='see 3.2'", "0 a/x 0");
    assert_refused("p -> p [label='a/x' xlabel='b/y']", "more than one of label");
    assert_refused("p -> p [taillabel=a headlabel=x]", "more than one of label");
}

static void edges_that_graphviz_merges_stay_separate(void **) {
    static const char *const texts[] = {
        "strict digraph { p -> p [label=\"a/x\"]; p -> p [label=\"b/y\"] }",
        "/* strict */ // c\n# d\nSTRICT digraph { p -> p [label=\"a/x\"]; p -> p [label=\"b/y\"] }",
        "digraph { p -> p [key=0 label=\"a/x\"]; p -> p [key=0 label=\"b/y\"] }",
        "digraph { concentrate=true; p -> p [label=\"a/x\"]; p -> p [label=\"b/y\"] }",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_transitions(texts[i], GS_MEALY, "0 a/x 0, 0 b/y 0");
    assert_parse_error("strict digraph { p -> p [label=\"a/x\"]; p -> p [label=\"a/y\"] }",
                       "not deterministic");
    assert_parse_error("strict graph { p -- p [label=\"a/x\"] }", "no direction");
}

static void a_transition_follows_its_visible_arrow(void **) {
    assert_machine("s0 -> q [label='a/x']; s0 -> q [label='a/y' dir=back]", GS_MEALY, "0 a/x 1, 1 a/y 0");
    assert_machine("edge [dir=both]; __start0 -> p; p -> q [label='a/x']", GS_MEALY, "0 a/x 1, 1 a/x 0");
    assert_machine("q -> p [label='a/x' dir=both arrowhead=none]; p -> q [style=invis]", GS_MEALY, "0 a/x 1");
    assert_refused("p -> q [label='a/x' dir=none]", "p -> q has no direction");
    assert_refused("p -> q [label='a/x' style='dashed,invis']", "p -> q is invisible");
    assert_refused("subgraph cluster0 { p q } p -> r [label='a/x' ltail=cluster0]", "joins a cluster");
    assert_refused("p -> 1a [label='a/x']", "badly delimited number");
}

static void subgraphs_defaults_and_ports_are_expanded(void **) {
    assert_machine("p:n -> q:f0:s [label='a/x']; subgraph cluster0 { edge [label='b/y']; {p q} -> p }",
                   GS_MEALY, "0 a/x 1, 0 b/y 0, 1 b/y 0");
    assert_machine("node [shape=doublecircle]; q; node [shape=circle]; p -> q -> p [label=a]", GS_DFA,
                   "0 a/accept 1, 1 a/reject 0");
}

static void a_comma_separates_only_if_that_completes_the_machine(void **) {
    assert_machine("p -> q [label='f(1,2), b / x']; q -> p [label='f(1,2) / y, b / z']", GS_MEALY,
                   "0 f(1,2)/x 1, 0 b/x 1, 1 f(1,2)/y 0, 1 b/z 0");
    assert_machine("q [peripheries=2]; p -> p [label=0]; p -> q [label=1]; q -> q [label='0,1']", GS_DFA,
                   "0 0/reject 0, 0 1/accept 1, 1 0/accept 1, 1 1/accept 1");
    assert_machine("p -> q [label='SYN / x']; q -> p [label='SYN,ACK / y']", GS_MEALY,
                   "0 SYN/x 1, 1 SYN,ACK/y 0");
    assert_machine("p -> q [label='a/x; b/y']; q -> q [label='a, b / z']", GS_MEALY,
                   "0 a/x 1, 0 b/y 1, 1 a/z 1, 1 b/z 1");
    assert_loop("label='a,b / x'", "0 a,b/x 0");
    assert_machine("partial=true; p -> q [label='a,b / x']; q -> q [label='b,a / x']", GS_MEALY,
                   "0 a,b/x 1, 1 b,a/x 1");
}

static void every_mark_of_the_initial_state_is_honoured(void **) {
    static const char *const marks[] = {
        "__start0 -> q [style=invis]",
        "i [shape=point]; i -> q [label='power on']",
        "i [style=invis]; i -> q",
        "i [shape=plaintext]; i -> q [label=start]",
        "i [label='']; q -> i [dir=back]",
        "'' -> q",
        "Start -> q",
        "q [initial=true]",
        "q [style='state,initial']; __start0 -> q",
        "q [color=red]",
        "q [root=true]",
        "root=q",
        "p [color=red]; __start0 -> q",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        assert_q_is_initial(marks[i]);
    assert_machine("e [color=red]; e -> e [label='a/y']; s0 -> e [label='a/x']", GS_MEALY,
                   "0 a/x 1, 1 a/y 1");
    assert_machine("e [color=red]; p -> e [label='a/x']", GS_MEALY, "0 a/x 1");
    assert_machine("start [shape=plaintext]; start -> p [label='a/x']", GS_MEALY, "0 a/x 1");
}

static void an_ambiguous_initial_state_is_refused(void **) {
    assert_refused("i [shape=point]; i -> p; __start0 -> q; p -> q [label='a/x']",
                   "both p and q are initial");
    assert_refused("q [initial=true]; __start0 -> p; p -> q [label='a/x']", "both p and q are initial");
    assert_refused("q [color=red]; s0 -> q -> s0 [label='a/x']", "both s0 and q could be the initial state");
    assert_refused("node [color=red]; p -> q -> p [label='a/x']", "both p and q could be");
    assert_refused("q1 -> q0 -> q1 [label='a/x']", "both q1 and q0 could be");
    assert_refused("q [shape=doublecircle]; p -> q -> p [label='a/x']", "both p and q could be");
    assert_refused("q -> q [label='a/x']; p -> q [label='a/y']", "the likely one, q, does not reach p");
    assert_refused("__start0 -> p; p -> __start0 [label='a/x']", "an edge leads to __start0");
    assert_refused("node [label='']; p -> q; {p q} -> q [label='a/x']", "p -> q has no label");
    assert_refused("s0 -> p; p -> p [label='a/x']", "s0 -> p has no label");
}

static void only_a_complete_machine_may_have_unreachable_states(void **) {
    assert_machine("__start0 -> q; q -> q [label='a/x']; p -> q [label='a/y']", GS_MEALY, "0 a/x 0");
    assert_refused("__start0 -> p; p -> open [label='a/x']; opne -> p [label='a/y']",
                   "p does not reach state opne");
}

static void every_form_of_moore_label_gives_the_output(void **) {
    static const char *const labels[] = {
        "p [label=low]; q [label=high]",
        "p [label='p\\nlow']; q [label='q\\lhigh\\l']",
        "p [xlabel=low]; q [xlabel=high]",
        "p [label='{{p}|{low}}']; q [label='{q|{high}}']",
        "p [label=<<b>p</b><br/>low>]; q [label=<q<br/><i>high</i>>]",
        "p [label=<<table><tr><td>p</td><td>low</td></tr></table>>]; q [label='q /\\nhigh']",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        g_autofree char *statements = g_strconcat(labels[i], "; p -> q -> p [label=a]", nullptr);
        assert_machine(statements, GS_MOORE, "0 a/high 1, 1 a/low 0");
    }
    assert_machine("'p/0' -> 'q/1' -> 'p/0' [label=a]", GS_MOORE, "0 a/1 1, 1 a/0 0");
    assert_machine("s0 [label=0]; s0 -> s0 [label=a]", GS_DFA, "0 a/reject 0");
}

static void a_graph_of_another_or_an_unclear_kind_is_refused(void **) {
    assert_refused("p -> q -> p [label=a]", "state p has no output");
    assert_refused("p -> p [label='coin\\nbeep']", "may have two inputs, or an input and an output");
    assert_refused("p [label='p|0']; p -> p [label=<a<br/>b>]", "may have an output too");
    assert_refused("q [shape=doublecircle]; p -> q [label=a]; q -> p [label='ε']", "without an input");
    assert_refused("p -> q [label='a / x']; q -> p [label='/ y']", "without an input");
    assert_refused("p [label=low]; q [label='q|high']; p -> q -> p [label=a]", "state q has no output");
    assert_refused("p [label=Idle]; q [label=Busy]; p -> q [label=a]", "may be names or outputs");
    assert_refused("p [label='p|0']; p -> p [label='GET /a']", "may have an output too");
    assert_refused("p [label='p|0']; p -> p [label=a]; p -> p [label='b / x']", "has no output for \"a\"");
    assert_refused("p [shape=doublecircle]; p -> p [label=a]; p -> p [label='b/x']",
                   "has no output for \"a\"");
    assert_refused("p [label=x]; q [label=y]; {p q} -> p [label='a:0.2']; {p q} -> q [label='a:0.8']",
                   "stochastic");
    assert_refused("p [shape=doublecircle]; p -> p [label='( / push(x)']", "pushdown");
}

static void a_state_is_named_by_its_label_or_else_its_node(void **) {
    assert_state_names("idle -> 'in use' [label='a/x']", "idle;in use;");
    assert_state_names("s0 [label=Idle]; s0 -> s2 -> s1 [label='a/x']; s2 [label=2]", "Idle;s2;s1;");
    assert_state_names("node [label=same]; p -> q [label='a/x']", "p;q;");
    assert_state_names("p [label='{ Off | 0 }']; q [label='|1']; p -> q [label=a]", "Off;q;");
    assert_state_names("p [label=low]; p -> p [label=a]", "p;");
}

static void a_partial_machine_has_a_size_limit(void **) {
    g_autoptr(GString) statements = g_string_new(nullptr);
    for (int i = 0; i < 5000; i++)
        g_string_append_printf(statements, "s%d -> s%d [label='%d/x'];", i, i + 1, i);
    assert_refused(statements->str, "5001 states with 5000 inputs lack more than the limit");
}

static void a_wrapped_transition_may_have_slashes_in_its_names(void **) {
    static const char *const labels[] = {
        "label='rcv SYN/ACK\\n-------\\nsnd FIN/ACK'",
        "label='rcv SYN/ACK /\\nsnd FIN/ACK'",
        "label='rcv SYN/ACK\\n/ snd FIN/ACK'",
        "label='rcv SYN/ACK\\n/\\nsnd FIN/ACK'",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        assert_loop(labels[i], "0 rcv SYN/ACK/snd FIN/ACK 0");
    assert_machine("p -> p [label='a/b\\n---\\nx/y']; p -> p [label='c/z']", GS_MEALY,
                   "0 a/b/x/y 0, 0 c/z 0");
    assert_loop("label='a\\n---\\nx/y\\nb\\n---\\nz'", "0 a/x/y 0, 0 b/z 0");
    assert_loop("label='a /\\nb / y'", "0 a/ 0, 0 b/y 0");
    assert_refused("p -> p [label='a / snd\\nSYN/ACK']", "part of a wrapped name");
    assert_refused("p -> p [label='a\\n---\\nsnd ACK\\nsnd SYN/ACK']", "part of a wrapped name");
}

static void joined_transitions_are_split_in_a_partial_machine_too(void **) {
    static const char *const labels[] = {"a / x | b / y", "a/x|b/y", "a / x; b / y", "a/x, b/y"};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        g_autofree char *statements =
            g_strdup_printf("p -> q [label='%s']; q -> p [label='a / z']", labels[i]);
        assert_machine(statements, GS_MEALY, "0 a/x 1, 0 b/y 1, 1 a/z 0");
    }
    assert_loop("label='a / x, y | b / z'", "0 a/x, y 0, 0 b/z 0");
    assert_loop("label='a / SYN/ACK, FIN/ACK'", "0 a/SYN/ACK, FIN/ACK 0");
    assert_loop("label='a / x &#124; b / y'", "0 a/x | b / y 0");
}

static void a_path_is_not_split_where_states_may_have_outputs(void **) {
    assert_refused("q [shape=doublecircle]; s0 -> q [label='GET /a']; q -> s0 [label='GET /b']",
                   "an input alone");
    assert_refused("'p/0' -> 'q/1' -> 'p/0' [label='GET /a']", "an input alone");
    assert_machine("q [shape=doublecircle]; s0 -> q [label='GET &#47;a']", GS_DFA, "0 GET /a/accept 1");
    assert_machine("q [shape=doublecircle]; s0 -> q [label='GET /a / 200']", GS_MEALY, "0 GET /a/200 1");
}

static void a_hint_at_another_initial_state_is_refused(void **) {
    static const char *const statements[] = {
        "st9 -> st0 -> st9 [label='a/x']",
        "S2 -> S1 -> S2 [label='a/x']",
        "p -> state0 -> p [label='a/x']",
        "p -> q -> p [label='a/x']; q [style=bold]",
        "p -> q -> p [label='a/x']; q [penwidth=2]",
        "p -> q -> p [label='a/x']; q [xlabel=start]",
        "p -> q -> p [label='a/x']; q [label='q (initial)']",
        "s0 -> q -> s0 [label='a/x']; q [label='q [Start]']",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        assert_refused(statements[i], "could be the initial state");
    assert_machine("node [style=bold]; st0 -> st1 [label='a/x']; st1 -> st0 [label='a/y']", GS_MEALY,
                   "0 a/x 1, 1 a/y 0");
}

static void zero_width_characters_around_a_name_are_ignored(void **) {
    assert_machine("p -> q [label='a\u200b / \ufeffx']; q -> p [label='a / y\u200b\\n\u200b']", GS_MEALY,
                   "0 a/x 1, 1 a/y 0");
}

static void a_file_that_greystate_wrote_keeps_its_names(void **) {
    assert_transitions("digraph g {\n__start0 [label=\"\" shape=\"none\"];\n__start0 -> s0;\n"
                       "s0 [shape=\"circle\" label=\"s0\"];\ns0 -> s0 [label=\"a / x | b / y\"];\n"
                       "s0 -> s0 [label=\"a\u200b / \ufeffx\"];\n}\n",
                       GS_MEALY, "0 a/x | b / y 0, 0 a\u200b/\ufeffx 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_line_of_a_label_is_a_transition),
        cmocka_unit_test(markup_and_wrapping_are_not_part_of_names),
        cmocka_unit_test(unsupported_markup_is_refused_only_where_it_defines_the_machine),
        cmocka_unit_test(escape_sequences_stand_for_names),
        cmocka_unit_test(any_label_attribute_may_hold_the_transition),
        cmocka_unit_test(edges_that_graphviz_merges_stay_separate),
        cmocka_unit_test(a_transition_follows_its_visible_arrow),
        cmocka_unit_test(subgraphs_defaults_and_ports_are_expanded),
        cmocka_unit_test(a_comma_separates_only_if_that_completes_the_machine),
        cmocka_unit_test(every_mark_of_the_initial_state_is_honoured),
        cmocka_unit_test(an_ambiguous_initial_state_is_refused),
        cmocka_unit_test(only_a_complete_machine_may_have_unreachable_states),
        cmocka_unit_test(every_form_of_moore_label_gives_the_output),
        cmocka_unit_test(a_graph_of_another_or_an_unclear_kind_is_refused),
        cmocka_unit_test(a_state_is_named_by_its_label_or_else_its_node),
        cmocka_unit_test(a_partial_machine_has_a_size_limit),
        cmocka_unit_test(a_wrapped_transition_may_have_slashes_in_its_names),
        cmocka_unit_test(joined_transitions_are_split_in_a_partial_machine_too),
        cmocka_unit_test(a_path_is_not_split_where_states_may_have_outputs),
        cmocka_unit_test(a_hint_at_another_initial_state_is_refused),
        cmocka_unit_test(zero_width_characters_around_a_name_are_ignored),
        cmocka_unit_test(a_file_that_greystate_wrote_keeps_its_names),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
