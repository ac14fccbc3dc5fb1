#include "learner/discrimination_tree.h"

#include <assert.h>

uint64_t gs_dt_compute_label(const gs_symbol *outputs, size_t count) {
    uint64_t label = 0;
    while (count--)
        label = gs_dt_prepend_output(outputs[count], label);
    return label;
}

static uint64_t compute_child_key(uint32_t node, uint64_t label) {
    return gs_hash_combine(label, node);
}

static uint32_t add_child(gs_dt *tree, uint32_t parent, uint64_t label) {
    if (tree->free_nodes.count == 0) {
        gs_push(tree->free_nodes, (uint32_t)tree->nodes.count);
        gs_push(tree->nodes, (gs_dt_node){});
    }
    uint32_t child = gs_pop(tree->free_nodes);
    gs_dt_node *parent_node = &tree->nodes.at[parent];
    tree->nodes.at[child] = (gs_dt_node){
        .label = label,
        .state = GS_ABSENT,
        .parent = parent,
        .block_root = parent_node->is_temporary ? parent_node->block_root : child,
        .depth = parent_node->depth + 1,
        .first_child = GS_ABSENT,
        .next_sibling = parent_node->first_child,
        .first_incoming = GS_ABSENT,
    };
    parent_node->first_child = child;
    if (!parent_node->is_temporary)
        gs_map_put(&tree->children, compute_child_key(parent, label), child);
    return child;
}

static void set_discriminator(gs_dt_node *node, const gs_symbol *suffix, size_t length, bool is_temporary) {
    node->suffix = g_new0(gs_symbol, length + 1);
    memcpy(node->suffix + 1, suffix, length * sizeof *suffix);
    node->length = (uint32_t)length;
    node->is_temporary = is_temporary;
    node->first_child = GS_ABSENT;
}

void gs_dt_init(gs_dt *tree) {
    /* Any single input separates the sink from another state. */
    static const gs_symbol any_input = 0;
    gs_push(tree->nodes, (gs_dt_node){.parent = GS_ABSENT, .first_incoming = GS_ABSENT});
    set_discriminator(&tree->nodes.at[GS_DT_ROOT], &any_input, 1, false);
    add_child(tree, GS_DT_ROOT, GS_DT_LIVE);
    add_child(tree, GS_DT_ROOT, GS_DT_SINK);
}

void gs_dt_clear(gs_dt *tree) {
    for (size_t i = 0; i < tree->nodes.count; i++)
        g_free(tree->nodes.at[i].suffix);
    gs_release(tree->nodes);
    gs_release(tree->leaves);
    gs_release(tree->free_nodes);
    gs_map_free(&tree->children);
}

uint32_t gs_dt_find_child(const gs_dt *tree, uint32_t node, uint64_t label) {
    uint32_t child = tree->nodes.at[node].first_child;
    if (!tree->nodes.at[node].is_temporary && tree->nodes.at[child].label != label)
        return gs_map_get(&tree->children, compute_child_key(node, label));
    while (child != GS_ABSENT && tree->nodes.at[child].label != label)
        child = tree->nodes.at[child].next_sibling;
    return child;
}

void gs_dt_set_leaf_state(gs_dt *tree, uint32_t leaf, gs_state state) {
    if (tree->leaves.count <= state)
        gs_resize(tree->leaves, (size_t)state + 1);
    tree->leaves.at[state] = leaf;
    tree->nodes.at[leaf].state = state;
}

void gs_dt_add_leaf(gs_dt *tree, uint32_t node, uint64_t label, gs_state state) {
    gs_dt_set_leaf_state(tree, add_child(tree, node, label), state);
}

void gs_dt_split_leaf(gs_dt *tree, uint32_t leaf, const gs_symbol *suffix, size_t length, uint64_t label,
                      bool is_temporary) {
    assert(!tree->nodes.at[leaf].suffix && length > 0);
    assert(is_temporary || tree->nodes.at[leaf].block_root == leaf);
    set_discriminator(&tree->nodes.at[leaf], suffix, length, is_temporary);
    gs_dt_add_leaf(tree, leaf, label, tree->nodes.at[leaf].state);
}

uint32_t gs_dt_find_common_ancestor(const gs_dt *tree, uint32_t a, uint32_t b) {
    const gs_dt_node *nodes = tree->nodes.at;
    while (a != b) {
        if (nodes[a].depth > nodes[b].depth)
            a = nodes[a].parent;
        else
            b = nodes[b].parent;
    }
    return a;
}

void gs_dt_list_block(const gs_dt *tree, uint32_t node, gs_dt_list *nodes) {
    nodes->count = 0;
    gs_push(*nodes, node);
    for (size_t index = 0; index < nodes->count; index++)
        for (uint32_t child = tree->nodes.at[nodes->at[index]].first_child; child != GS_ABSENT;
             child = tree->nodes.at[child].next_sibling)
            gs_push(*nodes, child);
}

/* A state of the block being finalised, and its path of temporary nodes. */
typedef struct block_member {
    uint64_t key; /* the label that is the current sort key */
    gs_state state;
    size_t path_index; /* in `paths`: the highest unvisited node of its path */
} block_member;

typedef struct rebuild_context {
    gs_dt *tree;
    gs_dt_list paths; /* each state's nodes, from its leaf up to the old root */
} rebuild_context;

static int compare_members(const void *left, const void *right) {
    const block_member *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->state > b->state) - (a->state < b->state);
}

static void attach_members(rebuild_context *context, uint32_t parent, block_member *members,
                           size_t member_count, gs_dt_list *blocks);

/* Builds a subtree at `node` that separates `members` as the old block did, omitting the nodes at which all
 * their labels are equal. */
static void build_subtree(rebuild_context *context, uint32_t node, block_member *members,
                          size_t member_count) {
    if (member_count == 1) {
        gs_dt_set_leaf_state(context->tree, node, members->state);
        return;
    }
    const gs_dt_node *nodes = context->tree->nodes.at;
    const gs_dt_node *separating_node = nullptr;
    for (bool has_equal_labels = true; has_equal_labels;) {
        separating_node = &nodes[context->paths.at[members->path_index]];
        for (size_t i = 0; i < member_count; i++) {
            members[i].key = nodes[context->paths.at[--members[i].path_index]].label;
            has_equal_labels = has_equal_labels && members[i].key == members->key;
        }
    }
    set_discriminator(&context->tree->nodes.at[node], separating_node->suffix + 1, separating_node->length,
                      true);
    attach_members(context, node, members, member_count, nullptr);
}

static void attach_members(rebuild_context *context, uint32_t parent, block_member *members,
                           size_t member_count, gs_dt_list *blocks) {
    qsort(members, member_count, sizeof *members, compare_members);
    for (size_t start = 0, end = 0; start < member_count; start = end) {
        while (end < member_count && members[end].key == members[start].key)
            end++;
        uint32_t child = add_child(context->tree, parent, members[start].key);
        build_subtree(context, child, members + start, end - start);
        if (blocks && end - start > 1)
            gs_push(*blocks, child);
    }
}

void gs_dt_finalize_block(gs_dt *tree, uint32_t block, const gs_word *discriminator, const uint64_t *labels,
                          gs_dt_list *blocks) {
    assert(tree->nodes.at[block].suffix && tree->nodes.at[block].block_root == block);
    /* Copy the old root to a new node, so that node `block` can hold the new discriminator. */
    uint32_t old_root = (uint32_t)tree->nodes.count;
    gs_dt_node root = tree->nodes.at[block];
    gs_push(tree->nodes, root);
    gs_dt_list old_nodes = {};
    gs_dt_list_block(tree, old_root, &old_nodes);

    rebuild_context context = {.tree = tree};
    g_autofree block_member *members = g_new(block_member, old_nodes.count);
    size_t member_count = 0;
    for (size_t i = 0; i < old_nodes.count; i++) {
        const gs_dt_node *leaf = &tree->nodes.at[old_nodes.at[i]];
        if (leaf->suffix)
            continue;
        for (uint32_t node = old_nodes.at[i]; node != block; node = tree->nodes.at[node].parent)
            gs_push(context.paths, node);
        gs_push(context.paths, old_root);
        members[member_count++] = (block_member){labels[leaf->state], leaf->state, context.paths.count - 1};
    }
    set_discriminator(&tree->nodes.at[block], discriminator->at, discriminator->count, false);
    attach_members(&context, block, members, member_count, blocks);

    for (size_t i = 0; i < old_nodes.count; i++) {
        g_clear_pointer(&tree->nodes.at[old_nodes.at[i]].suffix, g_free);
        gs_push(tree->free_nodes, old_nodes.at[i]);
    }
    gs_release(old_nodes);
    gs_release(context.paths);
}

void gs_dt_replace_root(gs_dt *tree, const gs_word *discriminator, const uint64_t *labels,
                        gs_dt_list *blocks) {
    gs_map_free(&tree->children); /* nothing is looked up below GS_DT_ROOT itself */
    gs_dt_finalize_block(tree, GS_DT_LIVE, discriminator, labels, blocks);
}

#ifdef GS_VALIDATE
/* Returns the number of children that belong in tree->children. */
static size_t validate_children(const gs_dt *tree, uint32_t index) {
    const gs_dt_node *node = &tree->nodes.at[index];
    assert(node->length > 0 && node->first_child != GS_ABSENT);
    size_t indexed_count = 0;
    for (uint32_t child_index = node->first_child; child_index != GS_ABSENT;) {
        const gs_dt_node *child = &tree->nodes.at[child_index];
        assert(child->parent == index);
        assert(child->block_root == (node->is_temporary ? node->block_root : child_index));
        assert(node->is_temporary ? child->is_temporary || !child->suffix : child->depth == node->depth + 1);
        assert(index == GS_DT_ROOT || gs_dt_find_child(tree, index, child->label) == child_index);
        indexed_count += !node->is_temporary &&
                         gs_map_get(&tree->children, compute_child_key(index, child->label)) == child_index;
        child_index = child->next_sibling;
    }
    return indexed_count;
}

void gs_dt_validate(const gs_dt *tree) {
    gs_dt_list reachable_nodes = {};
    gs_dt_list_block(tree, GS_DT_ROOT, &reachable_nodes);
    size_t state_count = 0, indexed_count = 0;
    for (size_t i = 0; i < reachable_nodes.count; i++) {
        uint32_t index = reachable_nodes.at[i];
        const gs_dt_node *node = &tree->nodes.at[index];
        if (node->suffix) {
            indexed_count += validate_children(tree, index);
        } else if (index != GS_DT_SINK || node->state != GS_ABSENT) {
            assert(node->state < tree->leaves.count && tree->leaves.at[node->state] == index);
            state_count++;
        }
    }
    assert(state_count == tree->leaves.count && indexed_count == tree->children.count);
    assert(reachable_nodes.count + tree->free_nodes.count == tree->nodes.count);
    for (size_t i = 0; i < tree->free_nodes.count; i++)
        assert(!tree->nodes.at[tree->free_nodes.at[i]].suffix);
    gs_release(reachable_nodes);
}
#endif
