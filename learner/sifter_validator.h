/* The validator of a sifter's tables. It is defined only under GS_VALIDATE. */
#ifndef GS_LEARNER_SIFTER_VALIDATOR_H
#define GS_LEARNER_SIFTER_VALIDATOR_H

#include "learner/sifter.h"

/* Recomputes the derived data of the sifter and its tree, and asserts that it matches, if the queries since
 * the last validation amortise the cost. Requires that all transitions are closed, or the target stopped. */
void gs_sifter_validate_if_due(gs_sifter *self);

#endif
