#include "model/validation.h"

#include "base/libc/fault.h"

static bool is_transition_in_range(const gs_mealy *machine, gs_state from, gs_symbol input) {
    return from < machine->state_count && input < machine->input_count;
}

/* `to` and `output` are checked when the machine is used, since the caller may add that state later. */
void gs_mealy_set(gs_mealy *machine, gs_state from, gs_symbol input, gs_state to, gs_symbol output) {
    if (is_transition_in_range(machine, from, input)) {
        machine->edges.at[(size_t)from * machine->input_count + input] = (gs_edge){to, output};
        machine->max_successor = MAX(machine->max_successor, to);
        machine->max_output = MAX(machine->max_output, output);
        machine->revision++;
    } else if (!machine->range_error) {
        machine->range_error =
            g_strdup_printf("gs_mealy_set was called with state %u and input %u, when the machine's state "
                            "count was %u and its input count %u",
                            from, input, machine->state_count, machine->input_count);
    }
}

gs_state gs_mealy_step(const gs_mealy *machine, gs_state from, gs_symbol input, gs_symbol *output) {
    gs_edge edge = is_transition_in_range(machine, from, input) ? gs_mealy_get_edge(machine, from, input)
                                                                : (gs_edge){GS_OUT_OF_RANGE, GS_OUT_OF_RANGE};
    if (output)
        *output = edge.output;
    return edge.to;
}

static bool validate_transition(const gs_mealy *machine, gs_state from, gs_symbol input, gs_fault *fault) {
    gs_edge edge = gs_mealy_get_edge(machine, from, input);
    uint32_t output_count = gs_names_get_count(machine->output_names);
    if (edge.to >= machine->state_count)
        return gs_fault_set(
            fault, "the transition of state %u on input %u leads to state %u, but the last state is %u", from,
            input, edge.to, machine->state_count - 1);
    return edge.output < output_count ||
           gs_fault_set(fault,
                        "the transition of state %u on input %u has output %u, but the last output is %u\n"
                        "  Outputs are numbered as gs_target_query first returns them.",
                        from, input, edge.output, output_count - 1);
}

bool gs_mealy_validate(const gs_mealy *machine, gs_fault *fault) {
    if (machine->range_error)
        return gs_fault_set(fault, "%s", machine->range_error);
    if (machine->state_count == 0)
        return gs_fault_set(fault, "the machine has no states");
    if (machine->max_successor < machine->state_count &&
        machine->max_output < gs_names_get_count(machine->output_names))
        return true;
    for (gs_state state = 0; state < machine->state_count; state++)
        for (gs_symbol input = 0; input < machine->input_count; input++)
            if (!validate_transition(machine, state, input, fault))
                return false;
    return true;
}
