/* A hypothesis over a discrimination tree: the part that TTT and Kearns-Vazirani share.
 *
 * Each state has a checkpoint at the end of its access sequence. A transition has the index
 * state * input_count + input, and is either *pinned* to its successor or positioned at a tree node, in the
 * list of that node's block_root. A transition is pinned if it is part of an access sequence, ends in a
 * finding, or has a successor that snapshots prove. *Closing* sifts transitions through the final nodes; only
 * *resolving* sifts one through a block. */
#ifndef GS_LEARNER_SIFTER_H
#define GS_LEARNER_SIFTER_H

#include "learner/discrimination_tree.h"
#include "learner/learner.h"

typedef struct gs_sift_position {
    uint32_t node;            /* GS_ABSENT if pinned */
    uint32_t next_transition; /* in the same incoming list */
} gs_sift_position;

typedef struct gs_sifter {
    gs_learner base;
    gs_dt tree;
    GS_VECTOR(gs_sift_position) positions;  /* by transition */
    GS_VECTOR(gs_checkpoint *) checkpoints; /* by state */
    gs_dt_list open_transitions;            /* at a final inner node, in no incoming list */
    gs_dt_list blocks;
    gs_dt_list conditional_pins; /* transitions whose pin is valid for the current alphabet only */
    gs_map state_by_snapshot_hash;

    gs_word second_discriminator; /* the level below a root discriminator; empty without one */

    gs_map label_index_by_query; /* (transition, temporary discriminator) to an index in cached_labels */
    GS_VECTOR(uint64_t) cached_labels;

    uint64_t next_validation_work_units; /* used only under GS_VALIDATE */

    /* Scratch. */
    gs_checkpoint *successor_checkpoint, *no_op_checkpoint;
    GS_VECTOR(uint64_t) successor_hashes;
    gs_word outputs, expected, states;
} gs_sifter;

/* Adds the initial state or the target's new inputs, and closes all transitions. */
void gs_sifter_start(gs_learner *learner);
void gs_sifter_clear(gs_learner *learner);

/* Sifts every open transition down to a leaf or a block. */
void gs_sifter_close_transitions(gs_sifter *self);
/* Opens the transitions in the incoming list of `node`, which has become final. */
void gs_sifter_reopen_transitions(gs_sifter *self, uint32_t node);
/* After gs_dt_replace_root: adds the second level, and opens every transition that is not pinned. */
void gs_sifter_apply_new_root(gs_sifter *self);
/* Returns the leaf or block root that the closed transition from `state` on `input` leads to. */
uint32_t gs_sifter_get_successor_block(const gs_sifter *self, gs_state state, gs_symbol input);

/* Runs the hypothesis on `word` from `state`, resolving each transition. Stores the outputs in
 * self->expected, and the state before each input in self->states. */
void gs_sifter_predict_outputs(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length);
/* Returns the label of the target's outputs for `word` from `state`. */
uint64_t gs_sifter_query_label(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length);
/* Stops the target because its outputs for `word` from `state` are inconsistent. */
void gs_sifter_report_inconsistency(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length);

#endif
