#include "tests/support/reference_machine.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static bool add_edge(gs_reference_machine *machine, const GMatchInfo *match) {
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    unsigned state = (unsigned)strtoul(groups[1], nullptr, 10),
             next_state = (unsigned)strtoul(groups[2], nullptr, 10), input = 0;
    const char *input_name = g_intern_string(groups[3]);
    while (input < machine->input_count && machine->input_names[input] != input_name)
        input++;
    if (MAX(state, next_state) >= GS_REFERENCE_MAX_STATES || input == GS_REFERENCE_MAX_INPUTS)
        return false;
    machine->input_names[input] = input_name;
    machine->input_count = MAX(machine->input_count, input + 1);
    machine->state_count = MAX(machine->state_count, MAX(state, next_state) + 1);
    machine->edges[state][input] = (gs_reference_edge){next_state, g_intern_string(groups[4])};
    return true;
}

gs_reference_machine *gs_reference_parse_dot(const char *text) {
    g_autoptr(GRegex) edge_regex = g_regex_new("^s(\\d+) -> s(\\d+) \\[label=\"([^/\"]*) / ([^\"]*)\"",
                                               G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    g_autofree gs_reference_machine *machine = g_new0(gs_reference_machine, 1);
    for (g_regex_match(edge_regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr))
        if (!add_edge(machine, match))
            return nullptr;
    for (unsigned state = 0; state < machine->state_count; state++)
        for (unsigned input = 0; input < machine->input_count; input++)
            if (!machine->edges[state][input].output)
                return nullptr;
    return machine->state_count && strstr(text, "__start0 -> s0;") ? g_steal_pointer(&machine) : nullptr;
}

char *gs_reference_format_dot(const gs_reference_machine *machine) {
    GString *text = g_string_new("digraph g {\n__start0 [label=\"\" shape=\"none\"];\n__start0 -> s0;\n");
    for (unsigned state = 0; state < machine->state_count; state++)
        for (unsigned input = 0; input < machine->input_count; input++)
            g_string_append_printf(text, "s%u -> s%u [label=\"%s / %s\"];\n", state,
                                   machine->edges[state][input].next_state, machine->input_names[input],
                                   machine->edges[state][input].output);
    return g_string_free(g_string_append(text, "}\n"), FALSE);
}

/* A breadth-first search of the product, from the pair (state, other_state). */
static bool are_states_equivalent(const gs_reference_machine *machine, unsigned state,
                                  const gs_reference_machine *other, unsigned other_state) {
    size_t pair_count = (size_t)machine->state_count * other->state_count, queue_length = 0;
    g_autofree bool *is_queued = g_new0(bool, pair_count);
    g_autofree unsigned *queue = g_new(unsigned, pair_count);
    is_queued[queue[queue_length++] = state * other->state_count + other_state] = true;
    for (size_t i = 0; i < queue_length; i++) {
        for (unsigned input = 0; input < machine->input_count; input++) {
            gs_reference_edge edge = machine->edges[queue[i] / other->state_count][input],
                              other_edge = other->edges[queue[i] % other->state_count][input];
            if (edge.output != other_edge.output)
                return false;
            unsigned pair = edge.next_state * other->state_count + other_edge.next_state;
            if (!is_queued[pair])
                is_queued[queue[queue_length++] = pair] = true;
        }
    }
    return true;
}

bool gs_reference_is_equivalent(const gs_reference_machine *machine, const gs_reference_machine *other) {
    return are_states_equivalent(machine, 0, other, 0);
}

/* Returns the number of states that it writes to `states`. */
static unsigned list_reachable_states(const gs_reference_machine *machine,
                                      unsigned states[static GS_REFERENCE_MAX_STATES]) {
    bool is_listed[GS_REFERENCE_MAX_STATES] = {true};
    unsigned count = 1;
    states[0] = 0;
    for (unsigned i = 0; i < count; i++) {
        for (unsigned input = 0; input < machine->input_count; input++) {
            unsigned next_state = machine->edges[states[i]][input].next_state;
            if (!is_listed[next_state])
                is_listed[states[count++] = next_state] = true;
        }
    }
    return count;
}

unsigned gs_reference_count_minimal_states(const gs_reference_machine *machine) {
    unsigned states[GS_REFERENCE_MAX_STATES];
    unsigned reachable_count = list_reachable_states(machine, states), class_count = 0;
    for (unsigned i = 0; i < reachable_count; i++) {
        unsigned first_equivalent = 0;
        while (!are_states_equivalent(machine, states[i], machine, states[first_equivalent]))
            first_equivalent++;
        class_count += first_equivalent == i;
    }
    return class_count;
}

bool gs_reference_has_output(const gs_reference_machine *machine, unsigned input, const char *output) {
    unsigned states[GS_REFERENCE_MAX_STATES];
    unsigned reachable_count = list_reachable_states(machine, states);
    for (unsigned i = 0; i < reachable_count; i++)
        if (machine->edges[states[i]][input].output == output)
            return true;
    return false;
}
