/* Minimizing a machine. */
#ifndef GS_MODEL_MINIMIZE_H
#define GS_MODEL_MINIMIZE_H

#include "model/mealy.h"

/* Returns the minimal equivalent machine, in O(transitions * log states). States are numbered breadth first,
 * so equivalent machines over one alphabet give identical results. In a partial machine, states are merged
 * only if they lack the same transitions. */
gs_mealy *gs_mealy_minimize(const gs_mealy *machine);
/* Gives each state of `minimal`, which is a minimized `original`, the name of the first state merged into it.
 */
void gs_mealy_inherit_state_names(gs_mealy *minimal, const gs_mealy *original);

#endif
