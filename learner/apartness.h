/* Two nodes of an observation tree are *apart* if the tree has a word, their *witness*, for which their
 * outputs differ. Nodes that are apart are different states of the target. */
#ifndef GS_LEARNER_APARTNESS_H
#define GS_LEARNER_APARTNESS_H

#include "learner/learner.h"
#include "model/tree.h"

/* Represents every node at or after a finding, where all outputs are known without a query. */
#define GS_TERMINAL_NODE (GS_ABSENT - 1)

/* Returns the child of `node` for `input` and its output; both are GS_ABSENT if it was not observed. */
gs_edge gs_tree_get_observed_edge(const gs_tree *tree, uint32_t node, gs_symbol input);

typedef struct gs_node_pair {
    uint32_t a, b, parent_index;
    gs_symbol input;
} gs_node_pair;

/* A node that may be equivalent to the node being identified, weighted by its likelihood. */
typedef struct gs_candidate_node {
    uint32_t node;
    float weight;
    gs_symbol input, output; /* private */
} gs_candidate_node;

/* Set `learner`, `tree` and `input_count`, and zero the other fields. The searches poll the learner's target,
 * and return false once it is stopped. */
typedef struct gs_apartness {
    gs_learner *learner;
    const gs_tree *tree;
    uint32_t input_count; /* larger symbols in the tree are not inputs of the model */
    GS_VECTOR(gs_candidate_node) candidates;

    /* Private. */
    GS_VECTOR(gs_node_pair) pairs;
    GS_VECTOR(gs_candidate_node) sort_buffer;
    gs_word keys, bucket_offsets;
    unsigned stalled_step_count; /* steps since a candidate was last eliminated */

    /* Private, and used only with a large alphabet. */
    gs_word recent_inputs; /* the last ones that were selected, newest first */
    int64_t scan_credit;   /* tree lookups that scans of all inputs may spend */
    gs_words witnesses;
    gs_map witness_index_by_pair;
} gs_apartness;

/* Runs in time linear in the subtree of `a`. */
bool gs_apartness_is_apart(gs_apartness *self, uint32_t a, uint32_t b);
/* The same, and stores a witness: a shortest one, as of some call for these nodes. */
bool gs_apartness_find_witness(gs_apartness *self, uint32_t a, uint32_t b, gs_word *witness);

/* Computes the next part of an adaptive distinguishing sequence: the inputs that are expected to eliminate
 * the most candidates earliest. Returns false if no word in the tree separates the candidates. */
bool gs_apartness_select_inputs(gs_apartness *self, gs_word *inputs);
/* Keeps the candidates that respond to `input` with `output`, and advances each to its child. */
void gs_apartness_filter_candidates(gs_apartness *self, gs_symbol input, gs_symbol output);

void gs_apartness_free(gs_apartness *self);

#endif
