/* A batch of test words, which a parallel target can execute concurrently. */
#ifndef GS_ORACLE_BATCH_H
#define GS_ORACLE_BATCH_H

#include "oracle/oracle.h"

/* Initialize with {0}. */
typedef struct gs_batch {
    gs_words words;             /* entries from origin_states.count on are reusable buffers */
    gs_word origin_states;      /* by test: the state that is charged its cost, or GS_ABSENT */
    size_t uncached_test_count; /* tests that the observation tree cannot answer */
    size_t uncached_step_count; /* total length of those tests */
    size_t max_uncached_length; /* of one of those tests */
} gs_batch;

static inline size_t gs_batch_get_test_count(const gs_batch *batch) {
    return batch->origin_states.count;
}

/* Returns an empty word for the next test, which gs_batch_add_test then adds. */
gs_word *gs_batch_reserve_word(gs_batch *batch);
/* Adds the reserved word as a test. Returns whether the batch has capacity for another test, which is never
 * the case if target->parallelism is 1. */
bool gs_batch_add_test(gs_batch *batch, const gs_search *search, gs_state origin_state);
/* Runs the tests up to the first counterexample, and clears the batch. Returns the index of the failed test,
 * or GS_ABSENT. */
uint32_t gs_batch_run_tests(gs_batch *batch, gs_search *search, gs_word *counterexample);
void gs_batch_free(gs_batch *batch);

/* Adds work_units, and a reward if found_counterexample, to the statistics that determine the energy of
 * state. */
void gs_record_state_cost(gs_search *search, gs_state state, uint64_t work_units, bool found_counterexample);

#endif
