/* A discrimination tree. An inner node holds a discriminator, and its children correspond to the outputs that
 * the discriminator can produce. A leaf holds a state.
 *
 * A *temporary* node holds a suffix of a counterexample, to be replaced by a shorter discriminator. Temporary
 * nodes are below all *final* ones, and a maximal subtree of them is a *block*. The root is final and needs
 * no query: it separates the sink after a finding from every other state. */
#ifndef GS_LEARNER_DISCRIMINATION_TREE_H
#define GS_LEARNER_DISCRIMINATION_TREE_H

#include "base/map.h"
#include "model/word.h"

enum { GS_DT_ROOT, GS_DT_LIVE, GS_DT_SINK };

typedef struct gs_dt_node {
    uint64_t label;    /* gs_dt_compute_label of the outputs on the edge from the parent */
    gs_symbol *suffix; /* one reserved input, then the discriminator; NULL in a leaf */
    uint32_t length;
    gs_state state; /* of a leaf */
    uint32_t parent;
    uint32_t block_root; /* this node if its parent is final, else the root of its block */
    uint32_t depth;      /* valid only where block_root is this node */
    uint32_t first_child, next_sibling;
    uint32_t first_incoming; /* head of the learner's transition list; valid where depth is */
    bool is_temporary;
} gs_dt_node;

typedef GS_VECTOR(uint32_t) gs_dt_list;

typedef struct gs_dt {
    GS_VECTOR(gs_dt_node) nodes;
    gs_dt_list leaves; /* by state */
    gs_dt_list free_nodes;
    gs_map children; /* of final nodes */
} gs_dt;

/* Outputs are hashed from the right, so the label of a·v follows from an output and the label of v. */
static inline uint64_t gs_dt_prepend_output(gs_symbol output, uint64_t label) {
    label += 0x9e3779b97f4a7c15U; /* one multiplication, not gs_mix_bits's two: this runs for every step */
    return (label ^ label >> 32) * 0xbf58476d1ce4e5b9U + output;
}

uint64_t gs_dt_compute_label(const gs_symbol *outputs, size_t count);

void gs_dt_init(gs_dt *tree);
void gs_dt_clear(gs_dt *tree);

/* Returns the child of `node` with `label`, or GS_ABSENT. */
uint32_t gs_dt_find_child(const gs_dt *tree, uint32_t node, uint64_t label);
/* Assigns `state` to `leaf`. */
void gs_dt_set_leaf_state(gs_dt *tree, uint32_t leaf, gs_state state);
void gs_dt_add_leaf(gs_dt *tree, uint32_t node, uint64_t label, gs_state state);
/* Turns `leaf` into an inner node with discriminator `suffix`. Its only child has `label` and the leaf's
 * state. */
void gs_dt_split_leaf(gs_dt *tree, uint32_t leaf, const gs_symbol *suffix, size_t length, uint64_t label,
                      bool is_temporary);
/* The lowest common ancestor of two nodes whose parents are final. */
uint32_t gs_dt_find_common_ancestor(const gs_dt *tree, uint32_t a, uint32_t b);
/* Stores `node` and its descendants in `nodes`, parents first. */
void gs_dt_list_block(const gs_dt *tree, uint32_t node, gs_dt_list *nodes);

/* Makes the root of `block` final with `discriminator`, for which labels[state] is the label of each state in
 * the block. The remaining temporary nodes are rebuilt below it, and the new blocks are appended to
 * `blocks`. */
void gs_dt_finalize_block(gs_dt *tree, uint32_t block, const gs_word *discriminator, const uint64_t *labels,
                          gs_dt_list *blocks);
/* Like gs_dt_finalize_block, for all states except the sink, in a tree without blocks. The old nodes become
 * temporary again. */
void gs_dt_replace_root(gs_dt *tree, const gs_word *discriminator, const uint64_t *labels,
                        gs_dt_list *blocks);

#ifdef GS_VALIDATE
/* Recomputes the links, depths, block roots and lookup tables, and asserts that they match. */
void gs_dt_validate(const gs_dt *tree);
#endif

#endif
