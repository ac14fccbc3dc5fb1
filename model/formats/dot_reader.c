/* Converts a DOT graph to a machine: runs the stages of dot_reader.h, and fills the transition table. */
#include "model/formats/dot_reader.h"

#include "base/libc/limits.h"

/* Error messages */

static const char *keep_string(gs_dot_reader *self, char *text) {
    g_ptr_array_add(self->message_strings, text);
    return text;
}

const char *gs_dot_format_text(gs_dot_reader *reader, const char *text) {
    return keep_string(reader, gs_model_format_name(text));
}

const char *gs_dot_format_node(gs_dot_reader *reader, uint32_t node) {
    return gs_dot_format_text(reader, gs_names_get(reader->graph->node_names, node));
}

static const char *format_label(gs_dot_reader *self, gs_symbol label) {
    return gs_dot_format_text(self, gs_dot_graph_get_text(self->graph, label));
}

const char *gs_dot_format_edge(gs_dot_reader *reader, gs_dot_edge edge) {
    return keep_string(
        reader, g_strdup_printf("the edge %s -> %s, labelled \"%s\",", gs_dot_format_node(reader, edge.from),
                                gs_dot_format_node(reader, edge.to), format_label(reader, edge.label)));
}

bool gs_dot_check_markup(gs_dot_reader *reader, gs_symbol label) {
    return *gs_names_get(reader->graph->labels, label) != GS_DOT_UNSUPPORTED_HTML ||
           gs_fault_set(
               reader->fault,
               "the HTML label <%s> has an element, an entity or a table layout that is not supported\n"
               "  Write it as text in quotes.",
               format_label(reader, label));
}

/* The transition table */

static bool has_input(const gs_dot_steps *steps, gs_symbol label, gs_symbol input) {
    for (uint32_t i = steps->label_ranges.at[label].start; i < steps->label_ranges.at[label].end; i++)
        if (steps->steps.at[i].input == input)
            return true;
    return false;
}

static bool report_nondeterminism(gs_dot_reader *self, const gs_dot_steps *steps, gs_dot_edge edge,
                                  gs_symbol input, gs_fault *fault) {
    const gs_dot_edge *first = self->graph->edges.at;
    while (first->from != edge.from || !has_input(steps, first->label, input))
        first++;
    return gs_fault_set(fault,
                        "it is not deterministic: state %s has two transitions on the input %s\n"
                        "  \"%s\" to %s\n  \"%s\" to %s\n  Remove one of them.",
                        gs_dot_format_node(self, edge.from),
                        gs_dot_format_text(self, gs_names_get(steps->inputs, input)),
                        format_label(self, first->label), gs_dot_format_node(self, first->to),
                        format_label(self, edge.label), gs_dot_format_node(self, edge.to));
}

static bool add_transitions(gs_dot_reader *self, const gs_dot_steps *steps, gs_dot_edge edge,
                            gs_mealy *machine, gs_fault *fault) {
    gs_state from = self->node_states.at[edge.from];
    gs_state to = self->node_states.at[edge.to];
    gs_dot_range range = steps->label_ranges.at[edge.label];
    for (uint32_t i = range.start; from != GS_ABSENT && i < range.end; i++) {
        gs_symbol input = steps->steps.at[i].input;
        gs_symbol output = self->kind == GS_MEALY ? steps->steps.at[i].output : self->state_outputs.at[to];
        gs_edge existing = gs_mealy_get_edge(machine, from, input);
        if (existing.output != GS_MISSING_OUTPUT && (existing.to != to || existing.output != output))
            return report_nondeterminism(self, steps, edge, input, fault);
        gs_mealy_set(machine, from, input, to, output);
    }
    return true;
}

/* A partial machine's table may be the square of the file's size. */
static bool check_table_size(const gs_dot_reader *self, const gs_dot_steps *steps, gs_fault *fault) {
    size_t state_count = self->state_nodes.count;
    size_t input_count = gs_names_get_count(steps->inputs);
    size_t step_count = 0;
    for (size_t i = 0; i < self->graph->edges.count; i++) {
        gs_dot_range range = steps->label_ranges.at[self->graph->edges.at[i].label];
        step_count += range.end - range.start;
    }
    return gs_model_check_size(state_count, input_count, fault) &&
           (state_count * input_count <= step_count + GS_MAX_MISSING_TRANSITION_COUNT ||
            gs_fault_set(fault,
                         "it is partial, and its %zu states with %zu inputs lack more than the limit of %d "
                         "transitions",
                         state_count, input_count, GS_MAX_MISSING_TRANSITION_COUNT));
}

static gs_mealy *build_machine(gs_dot_reader *self, const gs_dot_entries *entries, gs_dot_list_syntax syntax,
                               gs_fault *fault) {
    g_auto(gs_dot_steps) steps = {};
    gs_dot_parse_steps(self, entries, syntax, &steps);
    if (!check_table_size(self, &steps, fault))
        return nullptr;
    g_autoptr(gs_mealy) machine = gs_mealy_create(steps.inputs, self->outputs);
    machine->kind = self->kind;
    if (self->kind != GS_MEALY)
        machine->initial_output = self->state_outputs.at[0];
    while (machine->state_count < self->state_nodes.count) {
        gs_state state = gs_mealy_add_state(machine);
        for (gs_symbol input = 0; input < machine->input_count; input++)
            gs_mealy_set(machine, state, input, state, GS_MISSING_OUTPUT);
    }
    for (size_t i = 0; i < self->graph->edges.count; i++)
        if (!add_transitions(self, &steps, self->graph->edges.at[i], machine, fault))
            return nullptr;
    return g_steal_pointer(&machine);
}

/* What a complete machine proves to be harmless is a likely mistake in a partial one. */
static bool check_partial_machine(gs_dot_reader *self, const gs_mealy *machine) {
    static const char *const empty_word_names[] = {"", "ε", "&epsilon;", "λ", "&lambda;"};
    for (size_t i = 0; i < G_N_ELEMENTS(empty_word_names) && !self->graph->is_declared_partial; i++)
        if (gs_names_find(machine->input_names, empty_word_names[i]) != GS_ABSENT)
            return gs_fault_set(self->fault,
                                "it is not deterministic: the label \"%s\" is a transition without an input\n"
                                "  If that is the name of an input, add the line partial=true;",
                                empty_word_names[i]);
    if (self->unreachable_node != GS_ABSENT)
        return gs_fault_set(self->fault,
                            "it is partial, and the initial state %s does not reach state %s\n"
                            "  Check the spelling of both names, or add a transition.",
                            gs_dot_format_node(self, self->state_nodes.at[0]),
                            gs_dot_format_node(self, self->unreachable_node));
    return !self->has_bare_outputs ||
           gs_fault_set(
               self->fault,
               "it is partial, its edges have no outputs, and its state labels may be names or outputs\n"
               "  Label each edge \"input / output\", or each state \"name|output\".");
}

/* A comma may be part of a name, as in "SYN,ACK", so it separates a list only if that completes the machine.
 * Returns NULL if it does not. */
static gs_mealy *complete_with_lists(gs_dot_reader *self, const gs_dot_entries *entries) {
    if (self->graph->is_declared_partial)
        return nullptr;
    if (self->kind == GS_MEALY) { /* the outputs are parsed again, and may differ */
        gs_names_unref(self->outputs);
        self->outputs = gs_names_create_outputs();
    }
    g_autoptr(gs_mealy) machine = build_machine(self, entries, GS_DOT_LISTS_EVERYWHERE, &(gs_fault){});
    return machine && gs_mealy_is_complete(machine) ? g_steal_pointer(&machine) : nullptr;
}

static gs_mealy *read_machine(gs_dot_reader *self) {
    g_auto(gs_dot_entries) entries = {};
    if (!gs_dot_find_states(self) || !gs_dot_list_entries(self, &entries) ||
        !gs_dot_detect_kind(self, &entries) || !gs_dot_parse_state_outputs(self))
        return nullptr;
    g_autoptr(gs_mealy) machine = build_machine(self, &entries, GS_DOT_LISTS_IN_HTML, self->fault);
    if (!machine || gs_mealy_is_complete(machine))
        return g_steal_pointer(&machine);
    gs_mealy *complete_machine = complete_with_lists(self, &entries);
    if (complete_machine)
        return complete_machine;
    return check_partial_machine(self, machine) ? g_steal_pointer(&machine) : nullptr;
}

/* Returns the names of the unreachable nodes that have a transition, or NULL if there is none. */
static gs_names *list_dropped_states(const gs_dot_reader *self) {
    if (self->unreachable_node == GS_ABSENT)
        return nullptr;
    gs_names *names = gs_names_create();
    for (size_t i = 0; i < self->graph->edges.count; i++) {
        uint32_t node = self->graph->edges.at[i].from;
        if (self->node_states.at[node] == GS_ABSENT)
            gs_names_intern(names, gs_names_get(self->graph->node_names, node));
    }
    return names;
}

gs_mealy *gs_dot_parse_model(const char *text, gs_fault *fault) {
    /* In a file that greystate wrote, a zero-width character at the end of a name came from the target. */
    bool has_writer_header =
        strncmp(text + gs_model_skip_comments(text), GS_DOT_HEADER, strlen(GS_DOT_HEADER)) == 0;
    g_autofree char *escaped_text = has_writer_header ? gs_dot_escape_format_characters(text) : nullptr;
    if (escaped_text)
        text = escaped_text;
    g_autoptr(gs_dot_graph) graph = gs_dot_graph_scan(text);
    if (!graph && !(graph = gs_dot_graph_parse(text, fault)))
        return nullptr;
    graph->has_writer_header = has_writer_header;
    g_autoptr(GPtrArray) message_strings = g_ptr_array_new_with_free_func(g_free);
    gs_dot_reader self = {.graph = graph,
                          .fault = fault,
                          .message_strings = message_strings,
                          .outputs = gs_names_create_outputs()};
    gs_mealy *machine = read_machine(&self);
    if (machine) {
        machine->state_names = gs_dot_parse_state_names(&self);
        machine->dropped_state_names = list_dropped_states(&self);
    }
    gs_release(self.state_nodes);
    gs_release(self.node_states);
    gs_release(self.state_outputs);
    gs_names_unref(self.outputs);
    return machine;
}
