/* Shortest access sequences: a breadth-first spanning tree of a machine. */
#ifndef GS_MODEL_ACCESS_H
#define GS_MODEL_ACCESS_H

#include "model/mealy.h"

typedef struct gs_access_node {
    gs_state parent;
    gs_symbol input;
    uint32_t depth; /* GS_ABSENT for an unreachable state */
} gs_access_node;

/* Initialize with {0}. */
typedef struct gs_access_tree {
    GS_VECTOR(gs_access_node) nodes; /* by state */
    GS_VECTOR(gs_state) bfs_order;   /* the reachable states, by increasing depth */
} gs_access_tree;

/* Builds the tree for machine, replacing the contents of access. */
void gs_access_tree_build(gs_access_tree *access, const gs_mealy *machine);
/* Appends the access sequence of state, which must be reachable, to word. */
void gs_access_tree_append_sequence(const gs_access_tree *access, gs_state state, gs_word *word);
void gs_access_tree_free(gs_access_tree *access);

#endif
