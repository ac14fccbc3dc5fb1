/* An observation tree: every word that was run on a target, with its outputs. Node 0 is the root. */
#ifndef GS_MODEL_TREE_H
#define GS_MODEL_TREE_H

#include "base/map.h"
#include "model/word.h"

typedef struct gs_tree_node {
    uint32_t parent;
    gs_symbol input, output; /* of the edge from the parent */
    uint32_t first_child, next_sibling;
} gs_tree_node;

typedef struct gs_tree {
    GS_VECTOR(gs_tree_node) nodes;
    gs_map children;   /* (node, input), for every child but a node's first */
    uint64_t revision; /* incremented when a subtree is removed, which renumbers the other nodes */
} gs_tree;

gs_tree *gs_tree_create(void);
void gs_tree_destroy(gs_tree *tree);

/* Returns the child of node for input, or GS_ABSENT. */
static inline uint32_t gs_tree_get_child(const gs_tree *tree, uint32_t node, gs_symbol input) {
    uint32_t first_child = tree->nodes.at[node].first_child;
    if (first_child == GS_ABSENT || tree->nodes.at[first_child].input == input)
        return first_child;
    if (tree->nodes.at[first_child].next_sibling == GS_ABSENT)
        return GS_ABSENT;
    return gs_map_get(&tree->children, gs_pack_pair(node, input));
}

/* Adds and returns the child of node for input, which must not exist yet. */
uint32_t gs_tree_add_child(gs_tree *tree, uint32_t node, gs_symbol input, gs_symbol output);
/* Removes `nodes`, which must not include the root, and their descendants. Renumbers node_values, which is
 * NULL or has an element for each node. */
void gs_tree_remove_subtrees(gs_tree *tree, const uint32_t *nodes, size_t node_count, uint32_t *node_values);
/* Appends the inputs on the path from the root to node. */
void gs_tree_append_word(const gs_tree *tree, uint32_t node, gs_word *word);

#endif
