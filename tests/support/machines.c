#include "tests/support/machines.h"

static gs_names *add_numbered_names(gs_names *names, char prefix, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%c%u", prefix, i);
        gs_names_intern(names, name);
    }
    return names;
}

gs_mealy *gs_create_random_machine(gs_random *random, uint32_t state_count, uint32_t input_count,
                                   uint32_t output_count) {
    gs_names *input_names = add_numbered_names(gs_names_create(), 'i', input_count);
    gs_names *output_names = add_numbered_names(gs_names_create_outputs(), 'o', output_count);
    gs_mealy *machine = gs_mealy_create(input_names, output_names);
    gs_names_unref(input_names);
    gs_names_unref(output_names);

    /* Redirect a free edge of an earlier state to each new state, so that it is reachable. */
    GS_VECTOR(size_t) free_edges = {};
    for (gs_state state = 0; state < state_count; state++) {
        gs_mealy_add_state(machine);
        if (free_edges.count) {
            size_t *edge = &free_edges.at[gs_random_draw_below(random, free_edges.count)];
            machine->edges.at[*edge].to = state;
            *edge = gs_pop(free_edges);
        }
        for (gs_symbol input = 0; input < input_count; input++) {
            gs_mealy_set(machine, state, input, gs_random_draw_below(random, state_count),
                         GS_HALTED + 1 + gs_random_draw_below(random, output_count));
            gs_push(free_edges, (size_t)state * input_count + input);
        }
    }
    gs_release(free_edges);
    return machine;
}

void gs_generate_random_word(gs_random *random, uint32_t input_count, size_t length, gs_word *word) {
    word->count = 0;
    while (word->count < length)
        gs_push(*word, gs_random_draw_below(random, input_count));
}

gs_mealy *gs_delete_random_transitions(gs_random *random, const gs_mealy *machine, uint32_t percentage) {
    gs_mealy *partial = gs_mealy_copy(machine);
    for (gs_state state = 0; state < machine->state_count; state++)
        for (gs_symbol input = state == 0; input < machine->input_count; input++)
            if (gs_random_draw_below(random, 100) < percentage)
                gs_mealy_set(partial, state, input, state, GS_MISSING_OUTPUT);
    return partial;
}
