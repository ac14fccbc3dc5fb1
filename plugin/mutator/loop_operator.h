#ifndef GS_PLUGIN_MUTATOR_LOOP_OPERATOR_H
#define GS_PLUGIN_MUTATOR_LOOP_OPERATOR_H

#include "plugin/mutator/mutator_internal.h"

/* Builds mutator->child from loops through a state that is sampled by energy. */
void gs_mutator_apply_loop_operator(gs_mutator *mutator);

#endif
