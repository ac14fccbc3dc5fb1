#include "model/mealy.h"

gs_mealy *gs_mealy_create(gs_names *inputs, gs_names *outputs) {
    static _Atomic uint64_t created_count;
    gs_mealy *machine = g_new0(gs_mealy, 1);
    machine->id = ++created_count;
    machine->input_count = gs_names_get_count(inputs);
    machine->input_names = gs_names_ref(inputs);
    machine->output_names = gs_names_ref(outputs);
    return machine;
}

gs_mealy *gs_mealy_create_like(const gs_mealy *other) {
    gs_mealy *machine = gs_mealy_create(other->input_names, other->output_names);
    machine->input_count = other->input_count;
    machine->kind = other->kind;
    machine->initial_output = other->initial_output;
    return machine;
}

gs_mealy *gs_mealy_copy(const gs_mealy *machine) {
    gs_mealy *copy = gs_mealy_create_like(machine);
    copy->state_count = machine->state_count;
    copy->revision = machine->revision;
    gs_resize(copy->edges, machine->edges.count);
    if (machine->edges.count)
        memcpy(copy->edges.at, machine->edges.at, machine->edges.count * sizeof(gs_edge));
    return copy;
}

gs_mealy *gs_mealy_extend_inputs(const gs_mealy *machine, gs_names *inputs) {
    gs_mealy *extended = gs_mealy_create(inputs, machine->output_names);
    extended->kind = machine->kind;
    extended->initial_output = machine->initial_output;
    for (gs_state state = 0; state < machine->state_count; state++) {
        gs_mealy_add_state(extended);
        for (gs_symbol input = 0; input < extended->input_count; input++) {
            gs_edge edge = input < machine->input_count ? gs_mealy_get_edge(machine, state, input)
                                                        : (gs_edge){state, GS_MISSING_OUTPUT};
            gs_mealy_set(extended, state, input, edge.to, edge.output);
        }
    }
    return extended;
}

void gs_mealy_destroy(gs_mealy *machine) {
    if (!machine)
        return;
    gs_names_unref(machine->input_names);
    gs_names_unref(machine->output_names);
    gs_names_unref(machine->state_names);
    gs_names_unref(machine->dropped_state_names);
    gs_release(machine->edges);
    g_free(machine->range_error);
    g_free(machine);
}

char *gs_mealy_format_state_name(const gs_mealy *machine, gs_state state) {
    return machine->state_names ? g_strdup(gs_names_get(machine->state_names, state))
                                : g_strdup_printf("s%u", state);
}

gs_state gs_mealy_add_state(gs_mealy *machine) {
    g_clear_pointer(&machine->state_names, gs_names_unref); /* they must cover every state */
    for (gs_symbol input = 0; input < machine->input_count; input++)
        gs_push(machine->edges, (gs_edge){machine->state_count, GS_NONE});
    machine->revision++;
    return machine->state_count++;
}

void gs_mealy_add_input(gs_mealy *machine) {
    size_t old_input_count = machine->input_count++;
    gs_resize(machine->edges, (size_t)machine->state_count * machine->input_count);
    for (gs_state state = machine->state_count; state-- > 0;) {
        gs_edge *row = machine->edges.at + state * (old_input_count + 1);
        memmove(row, machine->edges.at + state * old_input_count, old_input_count * sizeof *row);
        row[old_input_count] = (gs_edge){state, GS_NONE};
    }
    machine->revision++;
}

uint32_t gs_mealy_states(const gs_mealy *machine) {
    return machine->state_count;
}

gs_state gs_mealy_run_word(const gs_mealy *machine, gs_state from, const gs_symbol *word, size_t length,
                           gs_symbol *outputs) {
    for (size_t i = 0; i < length; i++) {
        gs_edge edge = gs_mealy_get_edge(machine, from, word[i]);
        if (outputs)
            outputs[i] = edge.output;
        from = edge.to;
    }
    return from;
}

size_t gs_mealy_find_mismatch(const gs_mealy *machine, const gs_symbol *word, const gs_symbol *outputs,
                              size_t length) {
    gs_state state = 0;
    for (size_t i = 0; i < length; i++) {
        gs_edge edge = gs_mealy_get_edge(machine, state, word[i]);
        if (edge.output != outputs[i])
            return i + 1;
        state = edge.to;
    }
    return 0;
}

bool gs_mealy_is_complete(const gs_mealy *machine) {
    for (size_t i = 0; i < machine->edges.count; i++)
        if (machine->edges.at[i].output == GS_MISSING_OUTPUT)
            return false;
    return true;
}

bool gs_mealy_is_sink(const gs_mealy *machine, gs_state state) {
    for (gs_symbol input = 0; input < machine->input_count; input++)
        if (gs_mealy_get_edge(machine, state, input).to != state)
            return false;
    return true;
}

bool gs_mealy_is_halted(const gs_mealy *machine, gs_state state) {
    for (gs_symbol input = 0; input < machine->input_count; input++)
        if (gs_mealy_get_edge(machine, state, input).output != GS_HALTED)
            return false;
    return gs_mealy_is_sink(machine, state);
}

bool gs_mealy_halts_with(const gs_mealy *machine, const gs_word *word, const char *label) {
    gs_symbol output = gs_names_find(machine->output_names, label);
    gs_edge edge = {};
    for (size_t i = 0; i < word->count; i++) {
        edge = gs_mealy_get_edge(machine, edge.to, word->at[i]);
        if (edge.output == output && gs_mealy_is_halted(machine, edge.to))
            return true;
    }
    return false;
}
