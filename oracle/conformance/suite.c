#include "oracle/conformance/suite.h"

void gs_suite_start_pass(gs_suite *suite, gs_test_basis *basis, gs_suite_pass pass, gs_state start_state) {
    suite->basis = basis;
    suite->pass = pass;
    suite->start_state = start_state;
    suite->infix.count = 0;
    gs_word_assign(&suite->infix_states, &start_state, 1);
    suite->identifier_cursor = GS_ABSENT;
    suite->has_started = false;
}

static bool can_extend_infix(const gs_suite *suite, gs_symbol input) {
    const gs_test_basis *basis = suite->basis;
    gs_state from = gs_last(suite->infix_states);
    gs_edge edge = gs_mealy_get_edge(basis->machine, from, input);
    /* For an edge of the access tree, these tests duplicate those of the successor in the previous pass. */
    gs_access_node access_node = basis->access_tree.nodes.at[edge.to];
    if (suite->infix.count == 0 && suite->pass.identification != GS_IDENTIFY_NONE &&
        access_node.parent == from && access_node.input == input)
        return false;
    if (suite->infix.count + 1 == suite->pass.infix_length)
        return true;
    /* A finding halts the target, so even an unpruned pass does not extend the infix inside the halted
     * sink. */
    return suite->pass.is_pruned ? !gs_test_basis_is_pruned_edge(basis, from, edge)
                                 : basis->state_kinds.at[from] != GS_STATE_HALTED_SINK;
}

static gs_symbol backtrack_infix(gs_suite *suite) {
    suite->infix_states.count--;
    suite->shared_infix_length = MIN(suite->shared_infix_length, suite->infix.count - 1);
    return gs_pop(suite->infix) + 1;
}

static bool advance_infix(gs_suite *suite) {
    gs_symbol input = 0;
    if (suite->has_started) {
        if (suite->infix.count == 0)
            return false;
        input = backtrack_infix(suite);
    }
    suite->has_started = true;
    const gs_mealy *machine = suite->basis->machine;
    while (suite->infix.count < suite->pass.infix_length) {
        if (input == machine->input_count) {
            if (suite->infix.count == 0)
                return false;
            input = backtrack_infix(suite);
        } else if (can_extend_infix(suite, input)) {
            gs_state to = gs_mealy_get_edge(machine, gs_last(suite->infix_states), input).to;
            gs_push(suite->infix_states, to);
            gs_push(suite->infix, input);
            input = 0;
        } else {
            input++;
        }
    }
    return true;
}

static bool is_infix_pruned(const gs_suite *suite) {
    size_t infix_length = suite->infix.count;
    if (!suite->pass.is_pruned || infix_length == 0)
        return false;
    gs_state from = suite->infix_states.at[infix_length - 1];
    return gs_test_basis_is_pruned_edge(
        suite->basis, from, gs_mealy_get_edge(suite->basis->machine, from, gs_last(suite->infix)));
}

bool gs_suite_next_test(gs_suite *suite) {
    suite->shared_infix_length = suite->infix.count;
    suite->suffix.count = 0;
    if (suite->identifier_cursor == GS_ABSENT) {
        if (!advance_infix(suite))
            return false;
        if (is_infix_pruned(suite))
            return true;
        gs_state state = gs_last(suite->infix_states);
        if (suite->basis->state_kinds.at[state] == GS_STATE_HALTED_SINK) {
            gs_push(suite->suffix, 0); /* any input shows whether the target has halted */
            return true;
        }
        suite->identifier_cursor =
            gs_test_basis_get_first_identifier(suite->basis, suite->pass.identification, state);
    }
    if (suite->identifier_cursor != GS_ABSENT)
        suite->identifier_cursor = gs_test_basis_append_identifier(suite->basis, suite->pass.identification,
                                                                   suite->identifier_cursor, &suite->suffix);
    return true;
}

void gs_suite_get_test_word(const gs_suite *suite, gs_word *word) {
    word->count = 0;
    gs_access_tree_append_sequence(&suite->basis->access_tree, suite->start_state, word);
    gs_word_append(word, suite->infix.at, suite->infix.count);
    gs_word_append(word, suite->suffix.at, suite->suffix.count);
}

void gs_suite_free(gs_suite *suite) {
    gs_word_free(&suite->infix);
    gs_word_free(&suite->suffix);
    gs_word_free(&suite->infix_states);
}
