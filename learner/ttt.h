/* The learners on a discrimination tree. */
#ifndef GS_LEARNER_TTT_H
#define GS_LEARNER_TTT_H

#include "learner/learner.h"

extern const gs_algorithm gs_ttt, gs_kv;

#endif
