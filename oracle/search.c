#include "oracle/oracle.h"

static void record_assumed_timeout(gs_search *search) {
    gs_word word = {};
    gs_target_append_word(search->target, &word);
    gs_state state = 0;
    size_t length = 0; /* without the inputs after the timeout */
    for (; length < word.count && !gs_mealy_is_halted(search->hypothesis, state); length++)
        state = gs_mealy_get_edge(search->hypothesis, state, word.at[length]).to;
    word.count = length;
    uint64_t hash = gs_word_hash(word.at, word.count);
    if (gs_map_get(&search->assumed_timeout_hashes, hash) != GS_ABSENT) {
        gs_word_free(&word);
        return;
    }
    gs_map_put(&search->assumed_timeout_hashes, hash, 0);
    gs_push(search->assumed_timeouts, (gs_assumed_timeout){word, search->evidence.extra_state_count});
}

void gs_search_clear_evidence(gs_search *search) {
    search->evidence = (gs_test_evidence){.extra_state_count = -1};
    for (size_t i = 0; i < search->assumed_timeouts.count; i++)
        gs_word_free(&search->assumed_timeouts.at[i].word);
    gs_release(search->assumed_timeouts);
    gs_map_free(&search->assumed_timeout_hashes);
}

bool gs_search_find_mismatch(gs_search *search, gs_state *state, const gs_symbol *inputs, size_t input_count,
                             gs_word *counterexample) {
    gs_reserve(search->expected_outputs, input_count);
    gs_state end_state =
        gs_mealy_run_word(search->hypothesis, *state, inputs, input_count, search->expected_outputs.at);
    if (gs_target_check_outputs(search->target, inputs, input_count, search->expected_outputs.at) ==
        input_count) {
        if (search->target->last_step.status == GS_STEP_ASSUMED_TIMEOUT && search->is_proving)
            record_assumed_timeout(search);
        *state = end_state;
        return false;
    }
    counterexample->count = 0;
    gs_target_append_word(search->target, counterexample);
    return true;
}

bool gs_search_run_test(gs_search *search, const gs_symbol *word, size_t length, gs_word *counterexample) {
    gs_state state = 0;
    search->test_count++;
    gs_target_reset(search->target);
    return gs_search_find_mismatch(search, &state, word, length, counterexample);
}
