#include "oracle/trim.h"

enum {
    TRIM_THRESHOLD_LENGTH = 16,  /* a word of at most this many symbols is not trimmed */
    MAX_STALLED_PASS_COUNT = 64, /* passes without a deletion after which trimming stops */
};

/* Returns the end index for a deletion of about block_length symbols from start, or start if there is none. A
 * deletion that ends where the hypothesis repeats a transition removes a cycle, which preserves the behavior
 * of the suffix. */
static size_t find_deletion_end(const gs_word *word, const gs_word *states, size_t start,
                                size_t block_length) {
    for (size_t end = start + block_length;
         end < word->count && end < start + 2 * block_length + TRIM_THRESHOLD_LENGTH; end++)
        if (states->at[end] == states->at[start] ||
            (word->at[end] == word->at[start] && block_length > 1 && end + 1 < word->count &&
             word->at[end + 1] == word->at[start + 1]))
            return end;
    return start;
}

static void compute_state_sequence(const gs_mealy *hypothesis, const gs_word *word, gs_word *states) {
    gs_resize(*states, word->count);
    gs_state state = 0;
    for (size_t i = 0; i < word->count; i++) {
        states->at[i] = state;
        state = gs_mealy_get_edge(hypothesis, state, word->at[i]).to;
    }
}

void gs_trim_counterexample(gs_search *search, gs_word *word) {
    gs_target *target = search->target;
    uint64_t work_limit = target->work_units + MAX_STALLED_PASS_COUNT * word->count;
    gs_word states = {}, candidate = {};
    compute_state_sequence(search->hypothesis, word, &states);
    for (size_t block_length = word->count / 2; block_length && word->count > TRIM_THRESHOLD_LENGTH;
         block_length = MIN(block_length, word->count) / 2) {
        for (size_t start = 0;
             start + block_length < word->count && gs_search_can_continue(search, work_limit);) {
            size_t end = find_deletion_end(word, &states, start, block_length);
            if (end == start) {
                start += 1 + block_length / 8;
                continue;
            }
            gs_word_assign(&candidate, word->at, start);
            gs_word_append(&candidate, word->at + end, word->count - end);
            if (gs_search_run_test(search, candidate.at, candidate.count, word)) {
                compute_state_sequence(search->hypothesis, word, &states);
                work_limit = target->work_units + MAX_STALLED_PASS_COUNT * word->count;
            } else {
                start += block_length;
            }
        }
    }
    gs_word_free(&states);
    gs_word_free(&candidate);
}
