/* A back end that simulates a model. */
#ifndef GS_TARGETS_BACKENDS_SIMULATED_BACKEND_H
#define GS_TARGETS_BACKENDS_SIMULATED_BACKEND_H

#include "targets/target.h"

/* Returns a black-box target without a cache. Its symbols equal those of `machine`, which is copied. A step
 * into the halted sink is a finding. */
gs_target *gs_simulated_target_open(const gs_mealy *machine, gs_fault *fault);

#endif
