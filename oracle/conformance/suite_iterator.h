/* Runs one pass of a suite on the target, state by state, and keeps its position between slices. */
#ifndef GS_ORACLE_CONFORMANCE_SUITE_ITERATOR_H
#define GS_ORACLE_CONFORMANCE_SUITE_ITERATOR_H

#include "oracle/batch.h"
#include "oracle/conformance/suite.h"

/* Initialize with {0}. */
typedef struct gs_suite_iterator {
    gs_word start_states;        /* in test order */
    size_t finished_state_count; /* start_states whose tests have all run */
    bool has_tests;

    /* Private. */
    gs_suite suite;
    gs_batch batch;
    /* Checkpoints along the infix, and the hypothesis state at each. The first checkpoint_count are valid for
     * the current test. */
    GS_VECTOR(gs_checkpoint *) checkpoints;
    gs_word checkpoint_states;
    size_t checkpoint_count;
    uint64_t round;
} gs_suite_iterator;

/* The caller must fill iterator->start_states first. */
void gs_suite_iterator_start_pass(gs_suite_iterator *iterator, gs_test_basis *basis, gs_suite_pass pass);
/* Returns GS_FINISHED once every test of the pass has run. */
gs_answer gs_suite_iterator_run_tests(gs_suite_iterator *iterator, gs_search *search, uint64_t work_limit,
                                      gs_word *counterexample);
void gs_suite_iterator_free(gs_suite_iterator *iterator);

#endif
