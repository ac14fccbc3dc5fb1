/* A witness of non-determinism: a word whose last step gives different outputs, with their frequencies. */
#ifndef GS_TARGETS_WRAPPERS_WITNESS_H
#define GS_TARGETS_WRAPPERS_WITNESS_H

#include "targets/wrappers/measurement.h"

/* Initialize with {}. `word` is empty while no witness is known. */
typedef struct gs_witness {
    gs_word word;
    gs_output_histogram histogram;
} gs_witness;

/* If the measured outputs vary, sets `witness` to the shortest random prefix, or else the shortest prefix
 * that varies. Does nothing if the target is stopped. */
void gs_witness_extract(gs_witness *witness, const gs_measurement *measurement);
/* Removes inputs while the result remains a witness of the same kind. Takes at most a few seconds, unless the
 * system is slow. */
void gs_witness_minimize_word(gs_backend *backend, gs_witness *witness);
/* Returns true if no output is frequent enough for voting to select it. */
bool gs_witness_is_random(const gs_witness *witness);
void gs_witness_free(gs_witness *witness);

#endif
