#include "learner/partial_hypothesis.h"

#include <assert.h>

static gs_edge get_edge(const gs_mealy *machine, gs_transition edge) {
    return gs_mealy_get_edge(machine, edge.from, edge.input);
}

/* Adds self-loops without an output, in one pass for any number of new inputs. */
static void extend_alphabet(gs_mealy *machine, uint32_t input_count) {
    size_t old_input_count = machine->input_count;
    machine->input_count = input_count;
    gs_resize(machine->edges, (size_t)machine->state_count * input_count);
    for (gs_state state = machine->state_count; state-- > 0;)
        for (gs_symbol input = input_count; input-- > 0;)
            machine->edges.at[(size_t)state * input_count + input] =
                input < old_input_count ? machine->edges.at[state * old_input_count + input]
                                        : (gs_edge){state, GS_ABSENT};
    machine->revision++;
}

static void publish_transition(gs_partial_hypothesis *self, gs_transition edge) {
    gs_edge current = get_edge(self->machine, edge);
    assert(current.output != GS_ABSENT);
    if (current.to >= self->published->state_count) {
        gs_push(self->incoming_by_state.at[current.to], edge);
        current.to = get_edge(self->published, edge).to;
    }
    gs_mealy_set(self->published, edge.from, edge.input, current.to, current.output);
}

static void publish_row(gs_partial_hypothesis *self, gs_state state, gs_symbol first_input) {
    for (gs_symbol input = first_input; input < self->machine->input_count; input++)
        publish_transition(self, (gs_transition){state, input});
}

static void publish_new_inputs(gs_partial_hypothesis *self) {
    gs_symbol first_input = self->published->input_count;
    extend_alphabet(self->published, self->machine->input_count);
    for (gs_state state = 0; state < self->published->state_count; state++)
        publish_row(self, state, first_input);
}

static void publish_next_state(gs_partial_hypothesis *self) {
    gs_state state = gs_mealy_add_state(self->published);
    publish_row(self, state, 0);
    gs_transition_list *incoming = &self->incoming_by_state.at[state];
    for (size_t i = 0; i < incoming->count; i++)
        publish_transition(self, incoming->at[i]);
    gs_release(*incoming);
}

static bool are_rows_observed(const gs_partial_hypothesis *self, size_t row_count) {
    return row_count <= self->machine->state_count &&
           row_count * self->machine->input_count <= self->observed_edge_count;
}

static void publish_observed_rows(gs_partial_hypothesis *self) {
    const gs_mealy *machine = self->machine, *published = self->published;
    while (self->observed_edge_count < machine->edges.count &&
           machine->edges.at[self->observed_edge_count].output != GS_ABSENT)
        self->observed_edge_count++;
    if (published->input_count < machine->input_count && are_rows_observed(self, published->state_count))
        publish_new_inputs(self);
    while (are_rows_observed(self, (size_t)published->state_count + 1))
        publish_next_state(self);
}

static gs_state add_state(gs_partial_hypothesis *self, gs_access_node link) {
    gs_state state = gs_mealy_add_state(self->machine);
    for (gs_symbol input = 0; input < self->machine->input_count; input++)
        gs_mealy_set(self->machine, state, input, state, GS_ABSENT);
    gs_push(self->access->nodes, link);
    gs_push(self->incoming_by_state, (gs_transition_list){});
    return state;
}

void gs_partial_hypothesis_prepare(gs_partial_hypothesis *self, gs_learner *learner) {
    if (!self->machine) {
        self->published = learner->hypothesis;
        self->access = &learner->access;
        self->machine = gs_mealy_create_like(learner->hypothesis);
        add_state(self, (gs_access_node){GS_ABSENT, GS_ABSENT, 0});
    }
    extend_alphabet(self->machine, gs_target_inputs(learner->target));
    self->observed_edge_count = 0;
    publish_observed_rows(self);
}

void gs_partial_hypothesis_set_output(gs_partial_hypothesis *self, gs_transition edge, gs_symbol output) {
    assert(get_edge(self->machine, edge).output == GS_ABSENT && output != GS_ABSENT);
    gs_mealy_set(self->machine, edge.from, edge.input, edge.from, output);
    publish_observed_rows(self);
}

void gs_partial_hypothesis_set_successor(gs_partial_hypothesis *self, gs_transition edge, gs_state to) {
    gs_edge previous = get_edge(self->machine, edge);
    assert(previous.output != GS_ABSENT && to < self->machine->state_count);
    if (previous.to == to)
        return;
    gs_mealy_set(self->machine, edge.from, edge.input, to, previous.output);
    if (edge.from < self->published->state_count && edge.input < self->published->input_count)
        publish_transition(self, edge);
}

gs_state gs_partial_hypothesis_promote_transition(gs_partial_hypothesis *self, gs_transition edge) {
    gs_state state =
        add_state(self, (gs_access_node){edge.from, edge.input, self->access->nodes.at[edge.from].depth + 1});
    gs_partial_hypothesis_set_successor(self, edge, state);
    return state;
}

bool gs_partial_hypothesis_is_complete(const gs_partial_hypothesis *self) {
    return self->published->state_count == self->machine->state_count &&
           self->published->input_count == self->machine->input_count;
}

void gs_partial_hypothesis_clear(gs_partial_hypothesis *self) {
    for (size_t i = 0; i < self->incoming_by_state.count; i++)
        gs_release(self->incoming_by_state.at[i]);
    gs_release(self->incoming_by_state);

    gs_mealy_destroy(self->machine);
}
