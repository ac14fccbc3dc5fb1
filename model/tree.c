#include "model/tree.h"

gs_tree *gs_tree_create(void) {
    gs_tree *tree = g_new0(gs_tree, 1);
    gs_push(tree->nodes, (gs_tree_node){GS_ABSENT, GS_ABSENT, GS_ABSENT, GS_ABSENT, GS_ABSENT});
    return tree;
}

void gs_tree_destroy(gs_tree *tree) {
    if (!tree)
        return;
    gs_release(tree->nodes);
    gs_map_free(&tree->children);
    g_free(tree);
}

uint32_t gs_tree_add_child(gs_tree *tree, uint32_t node, gs_symbol input, gs_symbol output) {
    uint32_t child = (uint32_t)tree->nodes.count;
    gs_push(tree->nodes, (gs_tree_node){node, input, output, GS_ABSENT, GS_ABSENT});
    uint32_t first_child = tree->nodes.at[node].first_child;
    if (first_child == GS_ABSENT) {
        tree->nodes.at[node].first_child = child;
    } else {
        tree->nodes.at[child].next_sibling = tree->nodes.at[first_child].next_sibling;
        tree->nodes.at[first_child].next_sibling = child;
        gs_map_put(&tree->children, gs_pack_pair(node, input), child);
    }
    return child;
}

void gs_tree_remove_subtrees(gs_tree *tree, const uint32_t *nodes, size_t node_count, uint32_t *node_values) {
    gs_tree *pruned = gs_tree_create();
    g_autofree uint32_t *new_indices = g_new0(uint32_t, tree->nodes.count);
    for (size_t i = 0; i < node_count; i++)
        new_indices[nodes[i]] = GS_ABSENT;
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        gs_tree_node old = tree->nodes.at[i];
        bool is_removed = new_indices[i] == GS_ABSENT || new_indices[old.parent] == GS_ABSENT;
        new_indices[i] = is_removed
                             ? GS_ABSENT
                             : gs_tree_add_child(pruned, new_indices[old.parent], old.input, old.output);
        if (node_values && !is_removed)
            node_values[new_indices[i]] = node_values[i];
    }
    gs_tree old = *tree;
    *tree = *pruned;
    *pruned = old;
    tree->revision = old.revision + 1;
    gs_tree_destroy(pruned);
}

void gs_tree_append_word(const gs_tree *tree, uint32_t node, gs_word *word) {
    size_t start = word->count;
    for (; node != 0; node = tree->nodes.at[node].parent)
        gs_push(*word, tree->nodes.at[node].input);
    gs_word_reverse(word, start);
}
