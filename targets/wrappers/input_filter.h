/* A wrapper that confines a target to the words of a partial machine. */
#ifndef GS_TARGETS_WRAPPERS_INPUT_FILTER_H
#define GS_TARGETS_WRAPPERS_INPUT_FILTER_H

#include "targets/target.h"

/* An input for which `machine` has no transition, or a message outside its alphabet, never reaches the
 * system: it halts the target with the output GS_HALTED, and without a finding. Takes ownership of `machine`,
 * which is over the target's inputs. Call it before pushing any other wrapper. */
void gs_target_push_input_filter(gs_target *target, gs_mealy *machine);

#endif
