/* The mutator for both fuzzers. It operates on whole symbols, guided by the latest model of the run if there
 * is one. Depends only on libc. */
#ifndef GS_PLUGIN_MUTATOR_MUTATOR_H
#define GS_PLUGIN_MUTATOR_MUTATOR_H

#include "plugin/mutator/byte_mutation.h"
#include "plugin/shared_model/comparison_log.h"

typedef struct gs_mutator gs_mutator;

typedef struct gs_byte_view {
    const uint8_t *data;
    size_t size;
} gs_byte_view;

/* run_directory and havoc may be NULL. */
gs_mutator *gs_mutator_create(const char *target_directory, const char *run_directory,
                              gs_havoc_function *havoc, gs_fault *fault);
void gs_mutator_destroy(gs_mutator *mutator);
/* From now on, mutants may request a trace in log, so the driver must run each mutant before the next one is
 * made. Does nothing if no input has a payload. */
[[nodiscard]] bool gs_mutator_enable_tracing(gs_mutator *mutator, gs_comparison_log *log, gs_fault *fault);
/* Mixes seed into the state of the random number generator. */
void gs_mutator_mix_seed(gs_mutator *mutator, uint64_t seed);

/* Writes a mutant of parent to output, possibly spliced with other, and returns its size. Returns 0 only if
 * capacity is too small for the magic prefix. other may be empty. output may alias parent.data. */
size_t gs_mutator_mutate_input(gs_mutator *mutator, gs_byte_view parent, gs_byte_view other, uint8_t *output,
                               size_t capacity);
/* Returns the name of the operator that produced the last mutant. */
const char *gs_mutator_get_operator_name(const gs_mutator *mutator);

/* Trimming generates shorter candidates by removing whole symbols. It must finish before the next
 * mutation. */

/* Returns false if input has no candidate. */
bool gs_mutator_start_trim(gs_mutator *mutator, gs_byte_view input);
size_t gs_mutator_get_trim_candidate(gs_mutator *mutator, uint8_t *output, size_t capacity);
/* is_accepted states whether the candidate is equivalent to the input. Returns false if no candidate
 * remains. */
bool gs_mutator_advance_trim(gs_mutator *mutator, bool is_accepted);

#endif
