#include "model/access.h"

void gs_access_tree_build(gs_access_tree *access, const gs_mealy *machine) {
    gs_resize(access->nodes, machine->state_count);
    memset(access->nodes.at, 0xff, machine->state_count * sizeof(gs_access_node));
    access->nodes.at[0].depth = 0;
    access->bfs_order.count = 0;
    gs_push(access->bfs_order, 0);
    for (size_t queue_index = 0; queue_index < access->bfs_order.count; queue_index++) {
        gs_state from = access->bfs_order.at[queue_index];
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_state to = gs_mealy_get_edge(machine, from, input).to;
            if (access->nodes.at[to].depth == GS_ABSENT) {
                access->nodes.at[to] = (gs_access_node){from, input, access->nodes.at[from].depth + 1};
                gs_push(access->bfs_order, to);
            }
        }
    }
}

void gs_access_tree_append_sequence(const gs_access_tree *access, gs_state state, gs_word *word) {
    size_t start = word->count;
    for (; state != 0; state = access->nodes.at[state].parent)
        gs_push(*word, access->nodes.at[state].input);
    gs_word_reverse(word, start);
}

void gs_access_tree_free(gs_access_tree *access) {
    gs_release(access->nodes);
    gs_release(access->bfs_order);
}
