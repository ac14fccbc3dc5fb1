#include "oracle/batch.h"

#include "targets/prefetch.h"
#include "targets/tree_lookup.h"

enum {
    MAX_TESTS_PER_WORKER = 16,    /* uncached tests, reached once counterexamples are rare */
    STALL_WORK_DIVISOR = 16,      /* a batch is full at work_since_progress / this many steps */
    MIN_UTILIZATION_PERCENT = 80, /* of the workers, while the longest test of a batch runs */
    MAX_TEST_COUNT = 1 << 14,
};

gs_word *gs_batch_reserve_word(gs_batch *batch) {
    if (batch->words.count == batch->origin_states.count)
        gs_push(batch->words, (gs_word){});
    gs_word *word = &batch->words.at[batch->origin_states.count];
    word->count = 0;
    return word;
}

/* A large batch keeps every worker busy. But the tests after a counterexample are executed prematurely, and
 * a batch of long words would exceed the oracle's scheduling weight. In any case a batch takes as long as its
 * longest test, so tests that fit into that time delay nothing. */
static bool is_batch_full(const gs_batch *batch, const gs_search *search) {
    const gs_target *target = search->target;
    if (gs_batch_get_test_count(batch) >= MAX_TEST_COUNT ||
        batch->uncached_test_count >= (size_t)target->parallelism * MAX_TESTS_PER_WORKER)
        return true;
    uint64_t work_since_progress = target->work_units - search->work_at_last_progress;
    size_t available_step_count = batch->max_uncached_length * target->parallelism;
    return batch->uncached_test_count > 0 &&
           batch->uncached_step_count >= work_since_progress / STALL_WORK_DIVISOR &&
           100 * batch->uncached_step_count >= MIN_UTILIZATION_PERCENT * available_step_count;
}

bool gs_batch_add_test(gs_batch *batch, const gs_search *search, gs_state origin_state) {
    const gs_target *target = search->target;
    const gs_word *word = &batch->words.at[batch->origin_states.count];
    gs_push(batch->origin_states, origin_state);
    if (target->parallelism == 1)
        return false;
    if (!target->tree || !gs_tree_has_word(target->tree, word)) {
        batch->uncached_test_count++;
        batch->uncached_step_count += word->count;
        batch->max_uncached_length = MAX(batch->max_uncached_length, word->count);
    }
    return !is_batch_full(batch, search);
}

uint32_t gs_batch_run_tests(gs_batch *batch, gs_search *search, gs_word *counterexample) {
    gs_target *target = search->target;
    if (batch->uncached_test_count > 1)
        gs_target_prefetch_batch(target, batch->words.at, batch->origin_states.count);
    uint32_t failed_index = GS_ABSENT;
    for (uint32_t i = 0; i < batch->origin_states.count && failed_index == GS_ABSENT; i++) {
        uint64_t start_work_units = target->work_units;
        if (gs_search_run_test(search, batch->words.at[i].at, batch->words.at[i].count, counterexample))
            failed_index = i;
        if (batch->origin_states.at[i] != GS_ABSENT)
            gs_record_state_cost(search, batch->origin_states.at[i], target->work_units - start_work_units,
                                 failed_index == i);
    }
    batch->origin_states.count = batch->uncached_test_count = batch->uncached_step_count =
        batch->max_uncached_length = 0;
    return failed_index;
}

void gs_batch_free(gs_batch *batch) {
    gs_words_free(&batch->words);
    gs_word_free(&batch->origin_states);
}

void gs_record_state_cost(gs_search *search, gs_state state, uint64_t work_units, bool found_counterexample) {
    gs_seed_statistics *statistics = gs_energy_table_get_statistics(&search->energies, state);
    statistics->spent_steps += (float)work_units;
    statistics->reward += (float)found_counterexample;
}
