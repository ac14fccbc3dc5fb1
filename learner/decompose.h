/* Rivest and Schapire's decomposition, for learners whose access sequences form a tree. */
#ifndef GS_LEARNER_DECOMPOSE_H
#define GS_LEARNER_DECOMPOSE_H

#include "learner/learner.h"
#include "model/access.h"

/* Returns the index in `counterexample` of an incorrect transition: the suffix after it separates its
 * successor in the target from its successor in the hypothesis. The result is invalid if the
 * target stops. */
size_t gs_learner_decompose_counterexample(gs_learner *learner, const gs_access_tree *access,
                                           const gs_word *counterexample);

#endif
