/* Decides whether a contradiction is rare noise, which may be outvoted, or a lasting change of the target.
 *
 * Noise is independent of time. So there are two signs of a change:
 *
 *   - The outputs of a step, taken in order from the history and then from a measurement, have a streak that
 *     independent executions would hardly ever give. This takes few samples if the history has many.
 *   - An earlier output never recurs, and no noise of its kind has been measured. */
#ifndef GS_TARGETS_WRAPPERS_CHANGE_DETECTION_H
#define GS_TARGETS_WRAPPERS_CHANGE_DETECTION_H

#include "targets/wrappers/history.h"
#include "targets/wrappers/measurement.h"

/* A lasting change in the last output of `word`. */
typedef struct gs_change {
    gs_word word;
    gs_output_frequency earlier, later;
    uint64_t reset_count; /* of the target, when the contradiction was noticed */
} gs_change;

/* Returns the executions that a new instance may need to show the change again. */
static inline uint32_t gs_change_get_repeat_count(const gs_change *change) {
    return (uint32_t)MIN(change->reset_count + change->reset_count / 8, INT32_MAX);
}

/* Adds samples to `measurement` until they decide between the two. Returns NULL for noise or randomness, and
 * if the target stops first. Removes nothing from `history`. */
gs_change *gs_detect_change(gs_history *history, gs_measurement *measurement);
void gs_change_destroy(gs_change *change);

/* Returns true if a single `output`, where `majority_output` is usual, needs no other explanation than
 * noise. */
bool gs_is_known_noise(const gs_history *history, gs_symbol output, gs_symbol majority_output);

#endif
