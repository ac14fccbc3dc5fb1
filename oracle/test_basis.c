#include "oracle/test_basis.h"

enum {
    ALWAYS_REBUILD_TRANSITION_COUNT = 256, /* a basis up to this size is never kept stale */
    REBUILD_STEPS_PER_TRANSITION = 4,      /* cost of a rebuild, in steps of a fast target */
    UNCACHED_BLACK_BOX_FACTOR = 16,        /* multiplies that cost for a black box without a cache */
};

static gs_symbol find_rejection_output(const gs_test_basis *basis) {
    const gs_mealy *machine = basis->machine;
    g_autofree uint32_t *self_loop_counts = g_new0(uint32_t, gs_names_get_count(machine->output_names));
    gs_symbol most_frequent = GS_ABSENT;
    for (size_t i = 0; i < basis->live_states.count; i++) {
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, basis->live_states.at[i], input);
            if (edge.to != basis->live_states.at[i])
                continue;
            self_loop_counts[edge.output]++;
            if (most_frequent == GS_ABSENT || self_loop_counts[edge.output] > self_loop_counts[most_frequent])
                most_frequent = edge.output;
        }
    }
    return most_frequent;
}

void gs_test_basis_build(gs_test_basis *basis, const gs_mealy *machine) {
    gs_mealy_destroy(basis->machine);
    basis->machine = gs_mealy_copy(machine);
    gs_access_tree_build(&basis->access_tree, machine);
    gs_resize(basis->state_kinds, machine->state_count);
    basis->live_states.count = 0;
    for (size_t i = 0; i < basis->access_tree.bfs_order.count; i++) {
        gs_state state = basis->access_tree.bfs_order.at[i];
        basis->state_kinds.at[state] = gs_mealy_is_halted(machine, state) ? GS_STATE_HALTED_SINK
                                       : gs_mealy_is_sink(machine, state) ? GS_STATE_SINK
                                                                          : GS_STATE_LIVE;
        if (basis->state_kinds.at[state] == GS_STATE_LIVE)
            gs_push(basis->live_states, state);
    }
    if (basis->live_states.count == 0)
        gs_push(basis->live_states, 0);
    basis->rejection_output = find_rejection_output(basis);
    basis->work_units = 0;
    basis->has_splitting_tree = basis->has_characterizing_set = basis->has_adaptive_tree = false;
}

bool gs_test_basis_update(gs_test_basis *basis, const gs_search *search) {
    size_t transition_count = search->view.machine->edges.count;
    if (basis->machine && basis->view_generation == search->view.generation)
        return false;
    if (basis->machine && !search->target->tree && transition_count > ALWAYS_REBUILD_TRANSITION_COUNT &&
        basis->work_units < transition_count * REBUILD_STEPS_PER_TRANSITION *
                                (gs_target_is_expensive(search->target) ? UNCACHED_BLACK_BOX_FACTOR : 1))
        return false;
    gs_test_basis_build(basis, search->view.machine);
    basis->view_generation = search->view.generation;
    return true;
}

void gs_test_basis_invalidate(gs_test_basis *basis) {
    g_clear_pointer(&basis->machine, gs_mealy_destroy);
}

void gs_test_basis_free(gs_test_basis *basis) {
    gs_mealy_destroy(basis->machine);
    gs_access_tree_free(&basis->access_tree);
    gs_release(basis->state_kinds);
    gs_word_free(&basis->live_states);
    gs_splitting_tree_free(&basis->splitting_tree);
    gs_word_free(&basis->next_identifier_nodes);
    gs_word_free(&basis->characterizing_set);
    gs_adaptive_tree_free(&basis->adaptive_tree);
}

/* The results for shorter sequences end the comparison early, which keeps the time linear for a long
 * counter. */
static bool is_prefix(const gs_test_basis *basis, uint32_t shorter, uint32_t longer) {
    const gs_splitting_node *nodes = basis->splitting_tree.nodes.at;
    while (longer != GS_ABSENT && nodes[shorter].input == nodes[longer].input) {
        shorter = nodes[shorter].suffix_node;
        longer = nodes[longer].suffix_node;
        if (shorter == GS_ABSENT || shorter == longer ||
            (longer != GS_ABSENT && nodes[longer].parent == shorter &&
             basis->next_identifier_nodes.at[longer] != shorter))
            return true;
    }
    return false;
}

static void build_splitting_tree(gs_test_basis *basis) {
    gs_splitting_tree *tree = &basis->splitting_tree;
    gs_splitting_tree_build(tree, basis->machine, &basis->access_tree);
    gs_resize(basis->next_identifier_nodes, tree->nodes.count);
    for (size_t i = 0; i < tree->inner_nodes.count; i++) {
        uint32_t node = tree->inner_nodes.at[i];
        uint32_t ancestor = tree->nodes.at[node].parent;
        while (ancestor != GS_ABSENT && is_prefix(basis, ancestor, node))
            ancestor = basis->next_identifier_nodes.at[ancestor];
        basis->next_identifier_nodes.at[node] = ancestor;
    }
    basis->has_splitting_tree = true;
}

static void build_characterizing_set(gs_test_basis *basis) {
    const gs_splitting_tree *tree = &basis->splitting_tree;
    g_autofree uint32_t *canonical_nodes =
        g_new(uint32_t, tree->nodes.count); /* the first node with this sequence */
    gs_map nodes_by_sequence = {};
    basis->characterizing_set.count = 0;
    for (size_t i = 0; i < tree->inner_nodes.count; i++) {
        uint32_t node = tree->inner_nodes.at[i];
        gs_splitting_node split = tree->nodes.at[node];
        uint64_t key = gs_pack_pair(
            split.input, split.suffix_node == GS_ABSENT ? GS_ABSENT : canonical_nodes[split.suffix_node]);
        canonical_nodes[node] = gs_map_get(&nodes_by_sequence, key);
        if (canonical_nodes[node] == GS_ABSENT) {
            gs_map_put(&nodes_by_sequence, key, canonical_nodes[node] = node);
            gs_push(basis->characterizing_set, node);
        }
    }
    gs_map_free(&nodes_by_sequence);
    basis->has_characterizing_set = true;
}

static gs_identification_method resolve_method(const gs_test_basis *basis, gs_identification_method method) {
    return method == GS_IDENTIFY_ADAPTIVE && !basis->is_adaptive_tree_usable ? GS_IDENTIFY_HARMONIZED
                                                                             : method;
}

uint32_t gs_test_basis_get_first_identifier(gs_test_basis *basis, gs_identification_method method,
                                            gs_state state) {
    if (method == GS_IDENTIFY_NONE)
        return GS_ABSENT;
    if (!basis->has_splitting_tree)
        build_splitting_tree(basis);
    if (method == GS_IDENTIFY_ADAPTIVE && !basis->has_adaptive_tree) {
        basis->is_adaptive_tree_usable =
            gs_adaptive_tree_build(&basis->adaptive_tree, basis->machine, &basis->splitting_tree);
        basis->has_adaptive_tree = true;
    }
    method = resolve_method(basis, method);
    uint32_t leaf = basis->splitting_tree.leaves.at[state];
    if (method == GS_IDENTIFY_HARMONIZED)
        return basis->splitting_tree.nodes.at[leaf].parent;
    if (method == GS_IDENTIFY_CHARACTERIZING_SET) {
        if (!basis->has_characterizing_set)
            build_characterizing_set(basis);
        return basis->characterizing_set.count ? 0 : GS_ABSENT;
    }

    return basis->adaptive_tree.final_nodes.at[leaf];
}

uint32_t gs_test_basis_append_identifier(const gs_test_basis *basis, gs_identification_method method,
                                         uint32_t cursor, gs_word *word) {
    method = resolve_method(basis, method);
    if (method == GS_IDENTIFY_ADAPTIVE)
        return gs_adaptive_tree_append_sequence(&basis->adaptive_tree, cursor, word);
    gs_splitting_tree_append_sequence(
        &basis->splitting_tree,
        method == GS_IDENTIFY_HARMONIZED ? cursor : basis->characterizing_set.at[cursor], word);
    if (method == GS_IDENTIFY_HARMONIZED)
        return basis->next_identifier_nodes.at[cursor];
    return cursor + 1 < basis->characterizing_set.count ? cursor + 1 : GS_ABSENT;
}

void gs_test_basis_append_random_identifier(gs_test_basis *basis, gs_identification_method method,
                                            gs_state state, gs_random *random, gs_word *word) {
    uint32_t cursor = gs_test_basis_get_first_identifier(basis, method, state);
    uint32_t chosen_cursor = cursor;
    if (method == GS_IDENTIFY_CHARACTERIZING_SET) {
        if (cursor != GS_ABSENT)
            chosen_cursor = gs_random_draw_below(random, basis->characterizing_set.count);
    } else {
        size_t prefix_length = word->count;
        for (uint32_t candidate_count = 1; cursor != GS_ABSENT;
             candidate_count++, word->count = prefix_length) {
            if (gs_random_draw_one_in(random, candidate_count))
                chosen_cursor = cursor;
            cursor = gs_test_basis_append_identifier(basis, method, cursor, word);
        }
    }
    if (chosen_cursor != GS_ABSENT)
        gs_test_basis_append_identifier(basis, method, chosen_cursor, word);
}
