/* Hybrid adaptive distinguishing sequences: a decision tree that distinguishes every pair of states.
 *
 * A node is a word, and the outputs for it select the next node. If the machine has an adaptive
 * distinguishing sequence, the whole tree is one run. Otherwise some states merge along a path, and the tree
 * *restarts* with a new run from the state under test. The runs on the path to a state are its harmonized
 * identifiers. */
#ifndef GS_MODEL_ADAPTIVE_H
#define GS_MODEL_ADAPTIVE_H

#include "model/splitting.h"

typedef struct gs_adaptive_node {
    uint32_t parent;
    bool is_restart;
    size_t start, length; /* of its word in `symbols` */
} gs_adaptive_node;

/* Initialize with {0}. */
typedef struct gs_adaptive_tree {
    GS_VECTOR(gs_adaptive_node) nodes;
    gs_word symbols;
    GS_VECTOR(uint32_t) final_nodes; /* by splitting tree leaf: the node that identifies it, or GS_ABSENT */
} gs_adaptive_tree;

/* Builds the tree for machine, replacing the contents of tree. Returns false, and the tree is unusable, if
 * that takes more than linear time: on a long counter it would take cubic time. */
[[nodiscard]] bool gs_adaptive_tree_build(gs_adaptive_tree *tree, const gs_mealy *machine,
                                          const gs_splitting_tree *splitting_tree);
/* Appends the run that ends at node to word. Returns the last node of the previous run, or GS_ABSENT. */
uint32_t gs_adaptive_tree_append_sequence(const gs_adaptive_tree *tree, uint32_t node, gs_word *word);
void gs_adaptive_tree_free(gs_adaptive_tree *tree);

#endif
