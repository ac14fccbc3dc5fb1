#include "targets/backends/simulated_backend.h"

typedef struct simulated_backend {
    gs_backend base;
    gs_mealy *machine; /* terminal outputs have GS_TERMINAL_FLAG */
    gs_state state;
} simulated_backend;

static void reset_backend(gs_backend *backend) {
    ((simulated_backend *)backend)->state = 0;
    backend->target->reset_count++;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    simulated_backend *self = (simulated_backend *)backend;
    size_t executed_count = 0;
    for (bool should_stop = false; executed_count < count && !should_stop; executed_count++) {
        gs_edge edge = gs_mealy_get_edge(self->machine, self->state, inputs[executed_count]);
        self->state = edge.to;
        if (edge.output & GS_TERMINAL_FLAG)
            gs_target_end_execution(
                backend->target,
                (gs_step_result){.status = GS_STEP_FINDING, .output = edge.output & ~GS_TERMINAL_FLAG});
        if (outputs)
            outputs[executed_count] = edge.output;
        should_stop = gs_should_stop_run(edge.output, expected, executed_count);
    }
    backend->target->step_count += executed_count;
    return executed_count;
}

static void destroy_backend(gs_backend *backend) {
    gs_mealy_destroy(((simulated_backend *)backend)->machine);
    g_free(backend);
}

static void flag_terminal_edges(gs_mealy *machine) {
    g_autofree bool *is_halted = g_new(bool, machine->state_count);
    for (gs_state state = 0; state < machine->state_count; state++)
        is_halted[state] = gs_mealy_is_halted(machine, state);
    for (size_t i = 0; i < machine->edges.count; i++) {
        gs_edge *edge = &machine->edges.at[i];
        if (is_halted[edge->to] && edge->output != GS_HALTED)
            edge->output |= GS_TERMINAL_FLAG;
    }
}

gs_target *gs_simulated_target_open(const gs_mealy *machine, gs_fault *fault) {
    static const gs_backend_ops ops = {.reset = reset_backend, .run = run_inputs, .destroy = destroy_backend};
    g_autoptr(gs_target) target = gs_target_create(gs_alphabet_create());
    for (gs_symbol input = 0; input < machine->input_count; input++)
        if (!gs_alphabet_declare_input(target->alphabet, gs_names_get(machine->input_names, input), nullptr,
                                       0, fault))
            return nullptr;
    for (gs_symbol output = 0; output < gs_names_get_count(machine->output_names); output++)
        gs_names_intern(target->outputs, gs_names_get(machine->output_names, output));
    target->kind = machine->kind;
    target->initial_output = machine->initial_output;
    target->capabilities = (gs_capabilities){
        .step_cost = GS_COST_EXTERNAL, .reset_cost = GS_COST_EXTERNAL, .is_simulated = true};

    simulated_backend *self = g_new0(simulated_backend, 1);
    self->machine = gs_mealy_copy(machine);
    flag_terminal_edges(self->machine);
    gs_target_push_backend(target, &self->base, &ops);
    return g_steal_pointer(&target);
}
