#include "oracle/conformance/suite_iterator.h"

void gs_suite_iterator_start_pass(gs_suite_iterator *iterator, gs_test_basis *basis, gs_suite_pass pass) {
    iterator->finished_state_count = iterator->checkpoint_count = 0;
    iterator->has_tests = false;
    gs_suite_start_pass(&iterator->suite, basis, pass,
                        iterator->start_states.count ? iterator->start_states.at[0] : 0);
}

static bool advance_test(gs_suite_iterator *iterator, gs_search *search) {
    gs_suite *suite = &iterator->suite;
    while (iterator->finished_state_count < iterator->start_states.count) {
        if (gs_suite_next_test(suite))
            return iterator->has_tests = true;
        gs_energy_table_get_statistics(&search->energies, suite->start_state)->selection_count++;
        iterator->checkpoint_count = 0;
        if (++iterator->finished_state_count < iterator->start_states.count)
            gs_suite_start_pass(suite, suite->basis, suite->pass,
                                iterator->start_states.at[iterator->finished_state_count]);
    }
    return false;
}

static void push_checkpoint(gs_suite_iterator *iterator, gs_target *target, gs_state state) {
    if (iterator->checkpoints.count == iterator->checkpoint_count) {
        gs_push(iterator->checkpoints, nullptr);
        gs_push(iterator->checkpoint_states, 0);
    }
    iterator->checkpoints.at[iterator->checkpoint_count] =
        gs_target_save_checkpoint(target, iterator->checkpoints.at[iterator->checkpoint_count]);
    iterator->checkpoint_states.at[iterator->checkpoint_count++] = state;
}

/* Runs the current test from the deepest checkpoint that it shares with the previous test. Returns whether it
 * found a counterexample. */
static bool run_test_from_checkpoint(gs_suite_iterator *iterator, gs_search *search,
                                     gs_word *counterexample) {
    const gs_suite *suite = &iterator->suite;
    gs_target *target = search->target;
    gs_state state = 0;
    search->test_count++;
    iterator->checkpoint_count = MIN(iterator->checkpoint_count, suite->shared_infix_length + 1);
    if (iterator->checkpoint_count) {
        gs_target_restore_checkpoint(target, iterator->checkpoints.at[iterator->checkpoint_count - 1]);
        state = iterator->checkpoint_states.at[iterator->checkpoint_count - 1];
    } else {
        gs_word *access_sequence = gs_batch_reserve_word(&iterator->batch);
        gs_access_tree_append_sequence(&suite->basis->access_tree, suite->start_state, access_sequence);
        gs_target_reset(target);
        if (gs_search_find_mismatch(search, &state, access_sequence->at, access_sequence->count,
                                    counterexample))
            return true;
        push_checkpoint(iterator, target, state);
    }
    while (iterator->checkpoint_count <= suite->infix.count) {
        if (gs_search_find_mismatch(search, &state, &suite->infix.at[iterator->checkpoint_count - 1], 1,
                                    counterexample))
            return true;
        if (iterator->checkpoint_count == suite->infix.count && suite->identifier_cursor == GS_ABSENT)
            break; /* no other test would restore this checkpoint */
        push_checkpoint(iterator, target, state);
    }
    return gs_search_find_mismatch(search, &state, suite->suffix.at, suite->suffix.count, counterexample);
}

static bool run_test_batch(gs_suite_iterator *iterator, gs_search *search, gs_word *counterexample) {
    do
        gs_suite_get_test_word(&iterator->suite, gs_batch_reserve_word(&iterator->batch));
    while (gs_batch_add_test(&iterator->batch, search, iterator->suite.start_state) &&
           advance_test(iterator, search));
    return gs_batch_run_tests(&iterator->batch, search, counterexample) != GS_ABSENT;
}

gs_answer gs_suite_iterator_run_tests(gs_suite_iterator *iterator, gs_search *search, uint64_t work_limit,
                                      gs_word *counterexample) {
    if (iterator->round != search->round)
        iterator->checkpoint_count = 0;
    iterator->round = search->round;
    gs_target *target = search->target;
    while (gs_search_can_continue(search, work_limit)) {
        if (!advance_test(iterator, search))
            return GS_FINISHED;
        uint64_t start_work_units = target->work_units;
        bool found_counterexample = target->capabilities.can_restore
                                        ? run_test_from_checkpoint(iterator, search, counterexample)
                                        : run_test_batch(iterator, search, counterexample);
        if (target->capabilities.can_restore)
            gs_record_state_cost(search, iterator->suite.start_state, target->work_units - start_work_units,
                                 found_counterexample);
        if (found_counterexample)
            return GS_COUNTEREXAMPLE;
    }
    return GS_NOTHING_YET;
}

void gs_suite_iterator_free(gs_suite_iterator *iterator) {
    for (size_t i = 0; i < iterator->checkpoints.count; i++)
        gs_checkpoint_destroy(iterator->checkpoints.at[i]);
    gs_release(iterator->checkpoints);
    gs_word_free(&iterator->checkpoint_states);
    gs_word_free(&iterator->start_states);
    gs_suite_free(&iterator->suite);
    gs_batch_free(&iterator->batch);
}
