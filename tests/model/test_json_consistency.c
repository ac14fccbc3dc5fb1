/* A JSON model whose keys and tables contradict each other is refused. */
#include "tests/model/model_assertions.h"

#define CYCLE "'next': [[1], [0]], 'output': [[1], [0]]"

/* Apostrophes in `members` stand for quotes. */
static char *create_model(const char *kind, const char *members) {
    return g_strdelimit(
        g_strdup_printf("{'format': 1, 'kind': '%s', 'inputs': ['a'], 'outputs': ['x', 'y'], %s}", kind,
                        members),
        "'", '"');
}

static void assert_refused(const char *kind, const char *members, const char *expected_message) {
    g_autofree char *text = create_model(kind, members);
    assert_parse_error(text, expected_message);
}

static void counts_and_names_must_match_the_tables(void **) {
    assert_refused("mealy", "'states': 3, " CYCLE, "\"states\" must be the number of rows");
    assert_refused("mealy", "'states': ['p', 'q'], " CYCLE, "\"states\" must be the number of rows");
    assert_refused("mealy", "'state_names': ['p'], " CYCLE, "a different name for each of the 2 states");
    assert_refused("mealy", "'state_names': ['p', 'p'], " CYCLE, "a different name");
    assert_refused("mealy", "'state_names': ['p', 'q', 'p'], " CYCLE, "a different name");
}

static void an_index_is_a_whole_number(void **) {
    g_autofree char *text = create_model("mealy", "'states': 1.0, 'next': [[0.0]], 'output': [[1.0]]");
    assert_transitions(text, GS_MEALY, "0 a/y 0");
    assert_refused("mealy", "'next': [[0]], 'output': [[0.5]]", "state 0 has no valid \"output\"");
}

static void outputs_must_match_the_kind(void **) {
    assert_refused("mealy", "'initial_output': 0, " CYCLE, "\"initial_output\" is for the kinds");
    assert_refused("moore", "'initial_output': 1, " CYCLE, "state 0 has two outputs");
    assert_refused("moore", "'initial_output': 0, 'next': [[1], [1]], 'output': [[1], [0]]",
                   "state 1 has two outputs");
    assert_refused("dfa", "'initial_output': 0, " CYCLE, "\"accept\" and \"reject\", not \"y\"");
}

static void an_unknown_key_is_refused_only_if_it_would_change_the_machine(void **) {
    assert_refused("mealy", "'initial_state': 1, " CYCLE, "\"initial_state\" is not a key");
    assert_refused("mealy", "'startState': 1, " CYCLE, "\"startState\" is not a key");
    assert_refused("mealy", "'accepting': [1], " CYCLE, "\"accepting\" is not a key");
    g_autofree char *text =
        create_model("mealy", "'comment': 'a cycle', 'started_at': 9, 'accepted_by': 'x', " CYCLE);
    assert_transitions(text, GS_MEALY, "0 a/y 1, 1 a/x 0");
}

static void null_in_both_tables_is_a_missing_transition(void **) {
    g_autofree char *text = create_model("mealy", "'next': [[1], [null]], 'output': [[1], [null]]");
    assert_transitions(text, GS_MEALY, "0 a/y 1");
    assert_parse_error(text, "state s1 has no transition on the input a");
    assert_parse_error(text, "test, diff, replay");
    assert_refused("mealy", "'next': [[1], [null]], 'output': [[1], [0]]", "state 1 has no valid \"next\"");
    assert_refused("mealy", "'next': [[null], [0]], 'output': [[null], [0]]", "does not reach state 1");
    assert_refused("mealy", "'next': [[null]], 'output': [[null]]",
                   "no state has a transition on the input a");
}

static void a_comment_is_reported_as_one(void **) {
    assert_parse_error("// a model\n{}", "line 1: JSON has no comments");
    assert_parse_error("/* a */ # b\n{}", "line 1: JSON has no comments");
    assert_refused("mealy", "\n# a cycle\n" CYCLE, "line 2: JSON has no comments");
    assert_parse_error("[]", "it is JSON, but not a model");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_and_names_must_match_the_tables),
        cmocka_unit_test(an_index_is_a_whole_number),
        cmocka_unit_test(outputs_must_match_the_kind),
        cmocka_unit_test(an_unknown_key_is_refused_only_if_it_would_change_the_machine),
        cmocka_unit_test(null_in_both_tables_is_a_missing_transition),
        cmocka_unit_test(a_comment_is_reported_as_one),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
