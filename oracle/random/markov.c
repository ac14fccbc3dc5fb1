/* Catshoek's Markov oracle: words sampled from the n-grams of earlier counterexamples. It backs off to a
 * shorter context if a context is unseen, and otherwise with probability 1 / BACKOFF_ONE_IN. */
#include "oracle/random/history_oracles.h"

#include "oracle/random/sampler.h"

enum {
    MAX_ORDER = 3,             /* maximum context length */
    BACKOFF_ONE_IN = 8,        /* one draw in this many skips a known context */
    MAX_TRAINING_LENGTH = 512, /* only this suffix of a counterexample is counted */
    MAX_SUCCESSOR_COUNT = 64,
};

typedef struct markov_oracle {
    gs_sampler base;
    gs_map context_indexes; /* context hash to index in successors */
    gs_words successors;    /* by context: a sample of the next inputs, with duplicates */
    double mean_length;
    uint64_t last_trained_hash; /* of the last counterexample counted */
} markov_oracle;

static uint64_t hash_context(const gs_symbol *word, size_t position, size_t order) {
    uint64_t hash = order;
    for (size_t offset = 1; offset <= order; offset++)
        hash = gs_hash_combine(hash, offset <= position ? word[position - offset] : GS_ABSENT);
    return hash;
}

static void count_ngrams(markov_oracle *self, const gs_word *word) {
    for (size_t position = word->count - MIN(word->count, MAX_TRAINING_LENGTH); position < word->count;
         position++) {
        for (size_t order = 0; order <= MAX_ORDER; order++) {
            uint64_t context_hash = hash_context(word->at, position, order);
            if (gs_map_get(&self->context_indexes, context_hash) == GS_ABSENT) {
                gs_map_put(&self->context_indexes, context_hash, (uint32_t)self->successors.count);
                gs_push(self->successors, (gs_word){});
            }
            gs_word *successors = &self->successors.at[gs_map_get(&self->context_indexes, context_hash)];
            if (successors->count < MAX_SUCCESSOR_COUNT)
                gs_push(*successors, word->at[position]);
            else
                successors->at[gs_sampler_draw_below(&self->base, successors->count)] = word->at[position];
        }
    }
    self->mean_length += ((double)word->count - self->mean_length) / 4;
}

/* The chain evicts old counterexamples, so the position in its list is found by last_trained_hash. */
static void count_new_counterexamples(markov_oracle *self) {
    const gs_words *counterexamples = &self->base.search->counterexamples;
    size_t index = counterexamples->count;
    while (index > 0 && gs_word_hash(counterexamples->at[index - 1].at,
                                     counterexamples->at[index - 1].count) != self->last_trained_hash)
        index--;
    for (; index < counterexamples->count; index++) {
        count_ngrams(self, &counterexamples->at[index]);
        self->last_trained_hash =
            gs_word_hash(counterexamples->at[index].at, counterexamples->at[index].count);
    }
}

static void append_sampled_input(markov_oracle *self, gs_word *test) {
    for (size_t order = MAX_ORDER + 1; order-- > 0;) {
        uint32_t index = gs_map_get(&self->context_indexes, hash_context(test->at, test->count, order));
        if (index != GS_ABSENT && gs_sampler_draw_below(&self->base, BACKOFF_ONE_IN) != 0) {
            const gs_word *successors = &self->successors.at[index];
            gs_push(*test, successors->at[gs_sampler_draw_below(&self->base, successors->count)]);
            return;
        }
    }
    gs_sampler_append_random_inputs(&self->base, 1, test);
}

static bool generate_test(gs_sampler *sampler, gs_word *test) {
    markov_oracle *self = (markov_oracle *)sampler;
    if (sampler->test_count == 0)
        count_new_counterexamples(self);
    if (gs_sampler_draw_below(sampler, 2))
        gs_sampler_append_access_sequence(sampler, test);
    for (size_t remaining_steps = 1 + gs_sampler_draw_length(sampler, 4 + self->mean_length);
         remaining_steps > 0; remaining_steps--) {
        /* Uniform steps cover the inputs that occur in no counterexample. */
        if (gs_sampler_draw_below(sampler, BACKOFF_ONE_IN) == 0)
            gs_sampler_append_random_inputs(sampler, 1, test);
        else
            append_sampled_input(self, test);
    }
    return true;
}

static void clear_generator(gs_sampler *sampler) {
    gs_map_free(&((markov_oracle *)sampler)->context_indexes);
    gs_words_free(&((markov_oracle *)sampler)->successors);
}

const gs_oracle_kind gs_markov_oracle = GS_SAMPLER_KIND(
    "markov", "words drawn from the n-grams of earlier counterexamples", 1, .generate_test = generate_test,
    .struct_size = sizeof(markov_oracle), .clear_generator = clear_generator);
