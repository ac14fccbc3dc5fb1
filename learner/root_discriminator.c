#include "learner/root_discriminator.h"

#include "base/libc/random.h"
#include "base/map.h"

enum {
    MIN_CLASS_COUNT = GS_ROOT_SAMPLE_SIZE * 3 / 4, /* classes into which the word must split the sample */
    MAX_PREFIX_LENGTH = 10,                        /* inputs within which it must do so */
    PADDING_LENGTH = 6,                            /* extra inputs, to separate states added later */
    CANDIDATE_INPUT_COUNT = 4,                     /* inputs tried at each position */
};

/* The current states of a sample, and a hash of the outputs that each has produced. */
typedef struct state_sample {
    gs_state states[GS_ROOT_SAMPLE_SIZE];
    uint64_t labels[GS_ROOT_SAMPLE_SIZE];
    size_t class_count;
} state_sample;

static state_sample advance_sample(const gs_mealy *hypothesis, const state_sample *from, gs_symbol input) {
    state_sample to;
    gs_map seen_labels = {};
    to.class_count = 0;
    for (size_t i = 0; i < GS_ROOT_SAMPLE_SIZE; i++) {
        gs_edge edge = gs_mealy_get_edge(hypothesis, from->states[i], input);
        to.states[i] = edge.to;
        to.labels[i] = gs_hash_combine(from->labels[i] + 1, edge.output);
        to.class_count += gs_map_get(&seen_labels, to.labels[i]) == GS_ABSENT;
        gs_map_put(&seen_labels, to.labels[i], 0);
    }
    gs_map_free(&seen_labels);
    return to;
}

bool gs_root_discriminator_find(const gs_mealy *hypothesis, gs_word *word) {
    gs_random random = {hypothesis->state_count};
    state_sample current = {};
    for (size_t i = 0; i < GS_ROOT_SAMPLE_SIZE; i++)
        current.states[i] = (gs_state)(i * hypothesis->state_count / GS_ROOT_SAMPLE_SIZE);
    for (word->count = 0; current.class_count < MIN_CLASS_COUNT;) {
        if (word->count == MAX_PREFIX_LENGTH)
            return false;
        state_sample previous = current;
        gs_push(*word, 0);
        for (int i = 0; i < CANDIDATE_INPUT_COUNT; i++) {
            gs_symbol input = gs_random_draw_below(&random, hypothesis->input_count);
            state_sample next = advance_sample(hypothesis, &previous, input);
            if (i == 0 || next.class_count > current.class_count) {
                current = next;
                gs_last(*word) = input;
            }
        }
    }
    for (size_t length = word->count + PADDING_LENGTH; word->count < length;)
        gs_push(*word, gs_random_draw_below(&random, hypothesis->input_count));
    return true;
}
