/* A wrapper that answers repeated queries from the observation tree, and continues the system's current
 * execution where that saves a reset. */
#ifndef GS_TARGETS_WRAPPERS_CACHE_H
#define GS_TARGETS_WRAPPERS_CACHE_H

#include "targets/target.h"

/* Pushes the cache wrapper, and sets target->tree. Outputs of findings have GS_TERMINAL_FLAG in the tree. */
void gs_target_push_cache(gs_target *target);

/* Returns the slot of the back end that executes words: the cache's inner one, or the outermost if there is
 * no cache. The slot may be assigned. Invalidates the cache's system node, so the caller may run the
 * system. */
gs_backend **gs_cache_expose_inner_backend(gs_target *target);
/* Runs the word since the reset on the system, unless the system is already at its node. Reports an
 * inconsistency if a cached output is not reproduced. Does nothing without a cache. */
void gs_cache_verify_word(gs_target *target);

#endif
