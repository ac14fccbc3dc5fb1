#include "model/digest.h"

#include "base/hash.h"
#include "model/access.h"
#include "model/minimize.h"

static uint64_t hash_name(const gs_names *names, gs_symbol symbol) {
    const char *name = gs_names_get(names, symbol);
    return gs_hash_bytes(0, name, strlen(name));
}

/* Independent of the numbers of states and outputs, which a file does not preserve. */
static uint64_t hash_transitions(const gs_mealy *machine, uint64_t hash) {
    g_autofree uint64_t *output_hashes = g_new(uint64_t, gs_names_get_count(machine->output_names));
    for (gs_symbol output = 0; output < gs_names_get_count(machine->output_names); output++)
        output_hashes[output] = hash_name(machine->output_names, output);
    gs_access_tree access = {};
    gs_access_tree_build(&access, machine);
    g_autofree uint32_t *bfs_indices = g_new0(uint32_t, machine->state_count);
    for (uint32_t i = 0; i < access.bfs_order.count; i++)
        bfs_indices[access.bfs_order.at[i]] = i;
    for (size_t i = 0; i < access.bfs_order.count; i++)
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, access.bfs_order.at[i], input);
            hash = gs_hash_combine(gs_hash_combine(hash, bfs_indices[edge.to]),
                                   edge.output == GS_MISSING_OUTPUT ? 0 : output_hashes[edge.output]);
        }
    gs_access_tree_free(&access);
    return hash;
}

uint64_t gs_mealy_compute_digest(const gs_mealy *machine) {
    uint64_t hash = machine->kind == GS_MEALY ? 0 : hash_name(machine->output_names, machine->initial_output);
    for (gs_symbol input = 0; input < machine->input_count; input++)
        hash = gs_hash_combine(hash, hash_name(machine->input_names, input));
    /* A Moore machine is written with other states than it is stored with. */
    g_autoptr(gs_mealy) minimal_machine = machine->kind == GS_MEALY ? nullptr : gs_mealy_minimize(machine);
    return hash_transitions(minimal_machine ? minimal_machine : machine, hash);
}
