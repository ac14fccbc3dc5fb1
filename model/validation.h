/* Range checks for the machines that callers of greystate.h build. */
#ifndef GS_MODEL_VALIDATION_H
#define GS_MODEL_VALIDATION_H

#include "model/mealy.h"

/* Fails unless machine has a state, and every state and symbol from gs_mealy_set is in range. Takes constant
 * time if none that was ever set is out of range. */
[[nodiscard]] bool gs_mealy_validate(const gs_mealy *machine, gs_fault *fault);

#endif
