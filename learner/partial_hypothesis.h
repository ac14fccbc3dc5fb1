/* A hypothesis whose outputs are not all observed yet, for learners that add a state before they query its
 * transitions.
 *
 * Its longest prefix of states with complete rows is *published* to learner->hypothesis. A published
 * transition keeps its previous successor, at first its own state, until its successor is published. New
 * inputs are published together, once every published state has an output for each of them. */
#ifndef GS_LEARNER_PARTIAL_HYPOTHESIS_H
#define GS_LEARNER_PARTIAL_HYPOTHESIS_H

#include "learner/learner.h"

typedef struct gs_transition {
    gs_state from;
    gs_symbol input;
} gs_transition;

typedef GS_VECTOR(gs_transition) gs_transition_list;

/* Initialize with {}. */
typedef struct gs_partial_hypothesis {
    gs_mealy *machine; /* read-only; an output that has not been observed is GS_ABSENT */

    /* Private. */
    gs_mealy *published;
    gs_access_tree *access;                          /* the learner's */
    size_t observed_edge_count;                      /* the length of a prefix of machine->edges */
    GS_VECTOR(gs_transition_list) incoming_by_state; /* published transitions into an unpublished state */
} gs_partial_hypothesis;

/* Adds the initial state if it is missing, and the new inputs of learner->target. */
void gs_partial_hypothesis_prepare(gs_partial_hypothesis *self, gs_learner *learner);
/* Records the output that the target gave for `edge`, which must not have one yet. */
void gs_partial_hypothesis_set_output(gs_partial_hypothesis *self, gs_transition edge, gs_symbol output);
/* Requires that `edge` has an output. */
void gs_partial_hypothesis_set_successor(gs_partial_hypothesis *self, gs_transition edge, gs_state to);
/* Adds and returns a state whose access sequence ends with `edge`, which must have an output. */
gs_state gs_partial_hypothesis_promote_transition(gs_partial_hypothesis *self, gs_transition edge);
/* Returns true if learner->hypothesis equals self->machine. */
bool gs_partial_hypothesis_is_complete(const gs_partial_hypothesis *self);
void gs_partial_hypothesis_clear(gs_partial_hypothesis *self);

#endif
