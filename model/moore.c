#include "model/moore.h"

#include "model/minimize.h"

/* Each state is a pair: a state of the minimal Mealy machine, and the output of a transition into it. */
gs_mealy *gs_moore_minimize(const gs_mealy *machine) {
    g_autoptr(gs_mealy) minimal = gs_mealy_minimize(machine);
    gs_mealy *moore = gs_mealy_create_like(machine);
    gs_word mealy_states = {};
    gs_map states_by_pair = {};
    gs_push(mealy_states, 0);
    gs_map_put(&states_by_pair, gs_pack_pair(0, machine->initial_output), 0);
    while (moore->state_count < mealy_states.count) {
        gs_state state = gs_mealy_add_state(moore);
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(minimal, mealy_states.at[state], input);
            gs_state to = edge.output == GS_MISSING_OUTPUT
                              ? state
                              : gs_map_get(&states_by_pair, gs_pack_pair(edge.to, edge.output));
            if (to == GS_ABSENT) {
                to = (gs_state)mealy_states.count;
                gs_map_put(&states_by_pair, gs_pack_pair(edge.to, edge.output), to);
                gs_push(mealy_states, edge.to);
            }
            gs_mealy_set(moore, state, input, to, edge.output);
        }
    }
    gs_release(mealy_states);
    gs_map_free(&states_by_pair);
    return moore;
}

gs_symbol *gs_moore_list_state_outputs(const gs_mealy *machine) {
    gs_symbol *state_outputs = g_new0(gs_symbol, machine->state_count);
    for (size_t i = 0; i < machine->edges.count; i++)
        if (machine->edges.at[i].output != GS_MISSING_OUTPUT)
            state_outputs[machine->edges.at[i].to] = machine->edges.at[i].output;
    state_outputs[0] = machine->initial_output;
    return state_outputs;
}

gs_state gs_moore_find_output_conflict(const gs_mealy *machine) {
    if (machine->kind == GS_MEALY || machine->state_count == 0)
        return GS_ABSENT;
    g_autofree gs_symbol *state_outputs = gs_moore_list_state_outputs(machine);
    for (size_t i = 0; i < machine->edges.count; i++) {
        gs_edge edge = machine->edges.at[i];
        if (edge.output != GS_MISSING_OUTPUT && edge.output != state_outputs[edge.to])
            return edge.to;
    }
    return GS_ABSENT;
}
