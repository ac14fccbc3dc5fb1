/* Search directed at comparison operands. Value ranges maximize a counter, but they overshoot `count == 37`
 * and do not indicate which value is needed. So the explorer traces which constants the code compares
 * counters with, and at which locations. The step signatures, their input statistics and their deltas form a
 * counter automaton, in which it plans a path to a comparison with a relation that is not yet covered. */
#ifndef GS_ORACLE_EXPLORER_DIRECTED_SEARCH_H
#define GS_ORACLE_EXPLORER_DIRECTED_SEARCH_H

#include "oracle/explorer/rollout.h"

typedef struct gs_directed_search gs_directed_search;

gs_directed_search *gs_directed_search_create(gs_rollouts *rollouts);
void gs_directed_search_destroy(gs_directed_search *self);

/* Records the comparisons that each input executes from the entry at entry_index. */
void gs_directed_search_trace_comparisons(gs_directed_search *self, uint32_t entry_index);
/* Makes one attempt at one comparison, possibly starting from entry_index. Returns false if there is no
 * goal. */
bool gs_directed_search_attempt_goal(gs_directed_search *self, uint32_t entry_index);

#endif
