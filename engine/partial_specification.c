#include "engine/partial_specification.h"

#include "model/compare.h"
#include "model/minimize.h"
#include "oracle/conformance/partial_oracle.h"
#include "targets/wrappers/input_filter.h"

#include <assert.h>

static void update_completion(gs_partial_specification *self) {
    const gs_mealy *machine = self->machine;
    gs_mealy *completion = self->completion;
    gs_state sink = machine->state_count;
    completion->input_count = machine->input_count;
    completion->edges.count = completion->state_count = 0;
    for (gs_state state = 0; state <= sink; state++) {
        gs_mealy_add_state(completion);
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = state < sink && gs_mealy_has_edge(machine, state, input)
                               ? gs_mealy_get_edge(machine, state, input)
                               : (gs_edge){sink, GS_HALTED};
            gs_mealy_set(completion, state, input, edge.to, edge.output);
        }
    }
    self->is_partial = !gs_mealy_is_complete(machine);
}

void gs_partial_specification_init(gs_partial_specification *self, const gs_mealy *machine) {
    *self = (gs_partial_specification){.machine = gs_mealy_minimize(machine),
                                       .completion = gs_mealy_create_like(machine)};
    update_completion(self);
}

void gs_partial_specification_clear(gs_partial_specification *self) {
    gs_mealy_destroy(self->machine);
    gs_mealy_destroy(self->completion);
}

static void add_target_inputs(gs_partial_specification *self, const gs_target *target) {
    g_autoptr(gs_mealy) machine = self->machine;
    for (gs_symbol input = 0; input < gs_target_inputs(target); input++)
        gs_names_intern(machine->input_names, gs_target_input_name(target, input));
    self->machine = gs_mealy_extend_inputs(machine, machine->input_names);
    update_completion(self);
}

static gs_mealy *translate_to_target(const gs_partial_specification *self, const gs_target *target,
                                     gs_fault *fault) {
    return gs_mealy_translate(self->machine, target->alphabet->names, target->outputs, fault);
}

bool gs_partial_specification_attach_target(gs_partial_specification *self, gs_target *target,
                                            gs_fault *fault) {
    add_target_inputs(self, target);
    if (!self->is_partial)
        return true;
    gs_alphabet_import_extensions(target->alphabet, self->machine->input_names);
    gs_mealy *machine = translate_to_target(self, target, fault);
    if (machine)
        gs_target_push_input_filter(target, machine);
    return machine != nullptr;
}

void gs_partial_specification_adapt_chain(const gs_partial_specification *self, gs_oracle *oracle) {
    if (!self->is_partial)
        return;
    /* The filter drops a corpus's unknown messages, so the alphabet is still that of the attached target. */
    g_autoptr(gs_mealy) machine = translate_to_target(self, oracle->search.target, &(gs_fault){});
    assert(machine);
    gs_oracle_use_partial_suite(oracle, machine);
}
