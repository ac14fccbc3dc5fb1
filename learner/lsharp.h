/* L#: an observation tree with apartness and adaptive distinguishing sequences. */
#ifndef GS_LEARNER_LSHARP_H
#define GS_LEARNER_LSHARP_H

#include "learner/learner.h"

extern const gs_algorithm gs_lsharp;

#endif
