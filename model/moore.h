/* Minimizing Moore machines and DFAs. */
#ifndef GS_MODEL_MOORE_H
#define GS_MODEL_MOORE_H

#include "model/mealy.h"

/* Returns the minimal equivalent machine in which all transitions into a state have the same output, which
 * for state 0 is initial_output. States are numbered breadth first. */
gs_mealy *gs_moore_minimize(const gs_mealy *machine);
/* Returns the output of a transition into each state, which for state 0 is initial_output, and GS_NONE for a
 * state that has none. Free the result with g_free. */
gs_symbol *gs_moore_list_state_outputs(const gs_mealy *machine);
/* Returns a state that is entered with two different outputs, or GS_ABSENT. A Mealy machine has none. */
gs_state gs_moore_find_output_conflict(const gs_mealy *machine);

#endif
