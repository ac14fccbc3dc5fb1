#include "model/minimize.h"

#include "base/map.h"
#include "model/splitting.h"

enum { MAX_ROUND_COUNT = 6 };

/* Hashes the outputs of each state to a depth of MAX_ROUND_COUNT. Pairwise distinct hashes prove machine
 * minimal, as a hypothesis usually is, at a fraction of the cost of a splitting tree. */
static bool has_distinct_state_hashes(const gs_mealy *machine, const gs_access_tree *access) {
    g_autofree uint64_t *hashes = g_new0(uint64_t, 2 * (size_t)machine->state_count);
    size_t class_count = 1;
    for (size_t round = 0; round < MAX_ROUND_COUNT && class_count < access->bfs_order.count; round++) {
        const uint64_t *previous_hashes = hashes + round % 2 * machine->state_count;
        uint64_t *next_hashes = hashes + (round + 1) % 2 * machine->state_count;
        for (gs_state state = 0; state < machine->state_count; state++) {
            uint64_t hash = 0;
            for (gs_symbol input = 0; input < machine->input_count; input++) {
                gs_edge edge = gs_mealy_get_edge(machine, state, input);
                hash = gs_hash_combine(hash, previous_hashes[edge.to] + edge.output);
            }
            next_hashes[state] = gs_mix_bits(hash);
        }
        gs_map distinct_hashes = {};
        for (size_t i = 0; i < access->bfs_order.count; i++)
            gs_map_put(&distinct_hashes, next_hashes[access->bfs_order.at[i]], 0);
        class_count = distinct_hashes.count;
        gs_map_free(&distinct_hashes);
    }
    return class_count == access->bfs_order.count;
}

gs_mealy *gs_mealy_minimize(const gs_mealy *machine) {
    gs_mealy *minimal = gs_mealy_create_like(machine);
    if (machine->state_count == 0)
        return minimal;
    gs_access_tree access = {};
    gs_splitting_tree tree = {};
    gs_access_tree_build(&access, machine);
    if (has_distinct_state_hashes(machine, &access))
        for (gs_state state = 0; state < machine->state_count; state++)
            gs_push(tree.leaves, state);
    else
        gs_splitting_tree_build(&tree, machine, &access);

    /* The first state of a class has its least access sequence, so classes come in breadth-first order. */
    g_autofree gs_state *leaf_states =
        g_new0(gs_state, MAX(tree.nodes.count, machine->state_count)); /* by leaf, plus one */
    gs_word representatives = {};
    for (size_t i = 0; i < access.bfs_order.count; i++) {
        gs_state *leaf_state = &leaf_states[tree.leaves.at[access.bfs_order.at[i]]];
        if (!*leaf_state) {
            *leaf_state = gs_mealy_add_state(minimal) + 1;
            gs_push(representatives, access.bfs_order.at[i]);
        }
    }
    for (gs_state state = 0; state < representatives.count; state++) {
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, representatives.at[state], input);
            gs_mealy_set(minimal, state, input, leaf_states[tree.leaves.at[edge.to]] - 1, edge.output);
        }
    }
    gs_word_free(&representatives);
    gs_splitting_tree_free(&tree);
    gs_access_tree_free(&access);
    return minimal;
}

void gs_mealy_inherit_state_names(gs_mealy *minimal, const gs_mealy *original) {
    if (!original->state_names)
        return;
    gs_access_tree access = {};
    gs_access_tree_build(&access, minimal);
    g_autofree gs_state *original_states = g_new0(gs_state, minimal->state_count);
    minimal->state_names = gs_names_create();
    for (gs_state state = 0; state < minimal->state_count; state++) {
        gs_access_node node = access.nodes.at[state]; /* breadth-first numbering puts its parent before it */
        if (state > 0)
            original_states[state] = gs_mealy_get_edge(original, original_states[node.parent], node.input).to;
        gs_names_intern(minimal->state_names, gs_names_get(original->state_names, original_states[state]));
    }
    gs_access_tree_free(&access);
}
