/* Sampling weights for the transitions of a test basis.
 *
 * Most transitions of a protocol are similar: they ignore the input, or output a generic error and close the
 * connection. Undiscovered states tend to follow the outliers, which have a successor that few inputs share
 * or a rare output. A *move* is a transition to a different non-sink state. */
#ifndef GS_ORACLE_RANDOM_TRANSITION_WEIGHTS_H
#define GS_ORACLE_RANDOM_TRANSITION_WEIGHTS_H

#include "oracle/test_basis.h"

/* Prefix sums of weights. */
typedef GS_VECTOR(float) gs_cumulative_weights;

/* Initialize with {0}. */
typedef struct gs_transition_weights {
    /* One row per state, indexed by input. */
    gs_cumulative_weights moves;      /* to a different non-sink state */
    gs_cumulative_weights self_loops; /* of non-sink states */
    gs_cumulative_weights anchors;    /* relative likelihood that the hypothesis has the wrong successor */

    gs_cumulative_weights anchor_states; /* row totals of anchors, in the BFS order of the access tree */
    gs_cumulative_weights inputs;        /* every input, favouring those that have moves */
    /* By state: the fraction of all transitions that enter it. A state with a high fraction tends to mask
     * earlier state errors. */
    GS_VECTOR(float) in_degree_fractions;
} gs_transition_weights;

void gs_transition_weights_compute(gs_transition_weights *weights, const gs_test_basis *basis);
void gs_transition_weights_free(gs_transition_weights *weights);

/* Returns an index below count, with probability proportional to its weight. */
uint32_t gs_cumulative_weights_draw_index(const float *cumulative_weights, size_t count, gs_random *random);

#endif
