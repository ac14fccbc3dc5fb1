/* The outputs of repeated executions of one word. A *sample* is one execution. */
#ifndef GS_TARGETS_WRAPPERS_MEASUREMENT_H
#define GS_TARGETS_WRAPPERS_MEASUREMENT_H

#include "targets/target.h"
#include "targets/wrappers/output_histogram.h"

constexpr uint32_t GS_MAX_SAMPLE_COUNT = 3000;
constexpr uint32_t GS_MIN_RANDOM_SAMPLE_COUNT = 60; /* before a step is classified as random */

/* A sample counts at a step only if it gave the majority outputs before: otherwise it may be in another
 * state, and rare errors would accumulate along a long word until a step appears random. */
typedef struct gs_step_measurement {
    gs_output_histogram histogram;
    GS_VECTOR(gs_output_frequency) streaks; /* the outputs in order, run-length encoded */
    gs_output_histogram after_noise;        /* the outputs of the samples that do not count */
} gs_step_measurement;

typedef struct gs_measurement {
    gs_backend *backend;
    gs_word word, outputs;
    GS_VECTOR(gs_step_measurement) steps; /* one for each input */
    uint32_t sample_count;
    uint64_t step_count;        /* over all samples */
    gs_output_histogram *noise; /* optional: receives each output that contradicts a clear majority */
} gs_measurement;

gs_measurement *gs_measurement_create(gs_backend *backend, const gs_word *word, gs_output_histogram *noise);
void gs_measurement_destroy(gs_measurement *measurement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_measurement, gs_measurement_destroy)

/* Returns false, and adds nothing, if the target is stopped or its token is cancelled. */
bool gs_measurement_add_sample(gs_measurement *measurement);
/* Adds samples until the frequency of a varying step is known, or for about a second. */
void gs_measurement_estimate_frequencies(gs_measurement *measurement);
/* Returns the first random step, or else the first step that varies, or else word.count. Ignores steps that
 * most samples do not reach. */
size_t gs_measurement_find_varying_step(const gs_measurement *measurement);
/* Sets `outputs` to the most frequent output of each step that a sample reached. */
void gs_measurement_get_majority_outputs(const gs_measurement *measurement, gs_word *outputs);

#endif
