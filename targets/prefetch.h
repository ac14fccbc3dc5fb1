/* Prefetching of a batch of queries in the least time. */
#ifndef GS_TARGETS_PREFETCH_H
#define GS_TARGETS_PREFETCH_H

#include "targets/target.h"

/* Like gs_target_prefetch_words, but omits each word whose outputs follow from the cache or from another
 * word of the batch, and starts the longest words first, so that all instances finish at about the same
 * time. May yield. */
void gs_target_prefetch_batch(gs_target *target, const gs_word *words, size_t word_count);

#endif
