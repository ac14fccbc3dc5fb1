/* Enumeration of all concrete states of a target with snapshots. If it terminates, the model is exact. */
#ifndef GS_ORACLE_EXPLORER_STATE_ENUMERATION_H
#define GS_ORACLE_EXPLORER_STATE_ENUMERATION_H

#include "oracle/oracle.h"

typedef struct gs_state_enumeration gs_state_enumeration;

gs_state_enumeration *gs_state_enumeration_create(gs_target *target);
void gs_state_enumeration_destroy(gs_state_enumeration *self);

/* Visits states breadth first for about step_budget steps. Returns false if the states exceed
 * memory_limit_bytes or a step times out; the enumeration is then unusable. */
bool gs_state_enumeration_visit_states(gs_state_enumeration *self, uint64_t step_budget,
                                       size_t memory_limit_bytes);
/* Returns the minimized machine of all concrete states, or NULL until every state has been visited. */
const gs_mealy *gs_state_enumeration_get_machine(const gs_state_enumeration *self);
/* Returns the input count at creation. A larger alphabet needs a new enumeration. */
uint32_t gs_state_enumeration_get_input_count(const gs_state_enumeration *self);

#endif
