/* Lookups in a target's observation tree, without querying the target. */
#ifndef GS_TARGETS_TREE_LOOKUP_H
#define GS_TARGETS_TREE_LOOKUP_H

#include "model/tree.h"
#include "targets/backend.h"

/* Returns true if the execution ended at `node`. All later outputs are then GS_HALTED. */
static inline bool gs_tree_is_terminal(const gs_tree *tree, uint32_t node) {
    return node != 0 && (tree->nodes.at[node].output & GS_TERMINAL_FLAG);
}

/* Returns true if `tree` determines every output of `word`. */
static inline bool gs_tree_has_word(const gs_tree *tree, const gs_word *word) {
    uint32_t node = 0;
    for (size_t i = 0; i < word->count && node != GS_ABSENT && !gs_tree_is_terminal(tree, node); i++)
        node = gs_tree_get_child(tree, node, word->at[i]);
    return node != GS_ABSENT;
}

#endif
