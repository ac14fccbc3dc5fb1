/* A splitting tree: the equivalent states of a machine, and a shortest word that separates any other pair.
 *
 * A node represents a set of reachable states, and node 0 all of them. A leaf is a class of equivalent
 * states. An inner node has a *separating sequence*, for which states under different children produce
 * different outputs. The sequences above a leaf are thus its harmonized identifiers, and all of them together
 * are a characterizing set. */
#ifndef GS_MODEL_SPLITTING_H
#define GS_MODEL_SPLITTING_H

#include "model/access.h"

typedef struct gs_splitting_node {
    uint32_t parent;      /* GS_ABSENT at the root; otherwise less than the node's own index */
    gs_symbol input;      /* the separating sequence is this input, */
    uint32_t suffix_node; /* then the sequence of this node, unless that is GS_ABSENT */
    uint32_t rank;        /* the leaves under a node have consecutive ranks */
} gs_splitting_node;

/* Initialize with {0}. */
typedef struct gs_splitting_tree {
    GS_VECTOR(gs_splitting_node) nodes;
    GS_VECTOR(uint32_t) leaves;      /* by state; GS_ABSENT for an unreachable one */
    GS_VECTOR(uint32_t) inner_nodes; /* shortest sequence first */
} gs_splitting_tree;

/* Builds the tree in O(transitions * log states), replacing the contents of tree. */
void gs_splitting_tree_build(gs_splitting_tree *tree, const gs_mealy *machine, const gs_access_tree *access);
/* Appends the separating sequence of node, an inner node, to word. */
void gs_splitting_tree_append_sequence(const gs_splitting_tree *tree, uint32_t node, gs_word *word);
/* Returns the lowest common ancestor of nodes a and b. */
uint32_t gs_splitting_tree_find_lca(const gs_splitting_tree *tree, uint32_t a, uint32_t b);
void gs_splitting_tree_free(gs_splitting_tree *tree);

#endif
