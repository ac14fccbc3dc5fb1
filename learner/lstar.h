/* Angluin's L*, with Rivest and Schapire's one new suffix for each counterexample. */
#ifndef GS_LEARNER_LSTAR_H
#define GS_LEARNER_LSTAR_H

#include "learner/learner.h"

extern const gs_algorithm gs_lstar;

#endif
