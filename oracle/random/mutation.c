/* Catshoek's mutation oracle: counterexamples tend to be longer variants of earlier ones. */
#include "oracle/random/history_oracles.h"

#include "base/libc/limits.h"
#include "oracle/random/sampler.h"

enum {
    RECENT_COUNTEREXAMPLE_COUNT = 16,
    MAX_CYCLE_LENGTH = 32,
    MAX_ADDED_REPEAT_COUNT = 8,
    PUMPED_CYCLE_COUNT = 3, /* a counter's guard needs one cycle that leaves it and one that returns */
};

/* Half of the draws are from the most recent counterexamples, which reach the frontier of the hypothesis. */
static const gs_word *draw_parent(gs_sampler *sampler) {
    const gs_words *counterexamples = &sampler->search->counterexamples;
    size_t candidate_count = gs_sampler_draw_below(sampler, 2)
                                 ? MIN(counterexamples->count, RECENT_COUNTEREXAMPLE_COUNT)
                                 : counterexamples->count;
    return &counterexamples->at[counterexamples->count - 1 - gs_sampler_draw_below(sampler, candidate_count)];
}

static void apply_crossover(gs_sampler *sampler, gs_word *test) {
    const gs_word *second_parent = draw_parent(sampler);
    size_t crossover_index = gs_sampler_draw_below(sampler, second_parent->count);
    test->count = gs_sampler_draw_below(sampler, test->count + 1);
    gs_word_append(test, second_parent->at + crossover_index, second_parent->count - crossover_index);
}

/* Duplication is more probable, since short counterexamples are found first. */
static void duplicate_or_delete_segment(gs_sampler *sampler, gs_word *test) {
    size_t start = gs_sampler_draw_below(sampler, test->count);
    size_t drawn_length = 1 + gs_sampler_draw_length(sampler, 1);
    size_t length = MIN(drawn_length, test->count - start);
    size_t tail_length = test->count - start;
    if (gs_sampler_draw_below(sampler, 4) == 0) {
        memmove(test->at + start, test->at + start + length, (tail_length - length) * sizeof(gs_symbol));
        test->count -= length;
    } else {
        gs_resize(*test, test->count + length);
        memmove(test->at + start + length, test->at + start, tail_length * sizeof(gs_symbol));
    }
}

/* Returns the length of the shortest part of test from start that returns to the same class of states, or 0.
 */
static size_t find_cycle_length(const gs_mealy *hypothesis, const gs_word *test, size_t start) {
    gs_state state = gs_mealy_run_word(hypothesis, 0, test->at, start, nullptr);
    uint64_t start_class = gs_hash_state_class(hypothesis, state);
    for (size_t length = 1; start + length <= test->count && length <= MAX_CYCLE_LENGTH; length++) {
        state = gs_mealy_get_edge(hypothesis, state, test->at[start + length - 1]).to;
        if (gs_hash_state_class(hypothesis, state) == start_class)
            return length;
    }
    return 0;
}

static void pump_cycle(gs_sampler *sampler, gs_word *test) {
    size_t start = gs_sampler_draw_below(sampler, test->count), tail_length = test->count - start;
    size_t length = find_cycle_length(sampler->search->hypothesis, test, start);
    size_t added_length = length * (1 + gs_sampler_draw_below(sampler, MAX_ADDED_REPEAT_COUNT));
    gs_resize(*test, test->count + added_length);
    memmove(test->at + start + added_length, test->at + start, tail_length * sizeof(gs_symbol));
    for (size_t index = start + length; index < start + added_length; index++)
        test->at[index] = test->at[index - length];
}

static void apply_random_edits(gs_sampler *sampler, gs_word *test) {
    bool use_crossover = gs_sampler_draw_below(sampler, 2);
    if (use_crossover)
        apply_crossover(sampler, test);
    for (size_t edit_count = !use_crossover + gs_sampler_draw_length(sampler, 1);
         edit_count > 0 && test->count; edit_count--)
        duplicate_or_delete_segment(sampler, test);
    gs_sampler_append_random_inputs(sampler, gs_sampler_draw_length(sampler, 1), test);
}

static bool generate_mutant(gs_sampler *sampler, gs_word *test) {
    if (sampler->search->counterexamples.count == 0)
        return false;
    const gs_word *first_parent = draw_parent(sampler);
    gs_word_append(test, first_parent->at, first_parent->count);
    if (gs_sampler_draw_below(sampler, 2))
        apply_random_edits(sampler, test);
    else
        for (int i = 0; i < PUMPED_CYCLE_COUNT; i++)
            pump_cycle(sampler, test);
    test->count = MIN(test->count, GS_MAX_WORD_LENGTH);
    return true;
}

/* Mutation only supplements the other oracles, so it never delays the end of a run. */
static bool is_satisfied(gs_sampler *sampler) {
    (void)sampler;
    return true;
}

const gs_oracle_kind gs_mutation_oracle = GS_SAMPLER_KIND(
    "mutation", "duplicates, deletes, pumps and crosses over parts of earlier counterexamples", 1,
    .generate_test = generate_mutant, .is_satisfied = is_satisfied);
