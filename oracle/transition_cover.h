/* Establishes which transitions of an incomplete model the target is known to have. */
#ifndef GS_ORACLE_TRANSITION_COVER_H
#define GS_ORACLE_TRANSITION_COVER_H

#include "targets/target.h"

/* Returns the number of states, breadth first, for which the target gives the model's outputs on the access
 * sequence followed by each input: the verified_state_count of model/evidence.h. `model` is minimal, and
 * shares the target's name tables. The work is bounded, and ends when the target stops. An expensive target
 * runs nothing: only its cached outputs count. */
uint32_t gs_count_verified_states(gs_target *target, const gs_mealy *model);

#endif
