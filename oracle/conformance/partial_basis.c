#include "oracle/conformance/partial_basis.h"

#include "model/minimize.h"
#include "model/tree.h"

enum { MAX_ANALYZED_STATE_COUNT = 512 };

typedef struct state_pair {
    gs_state a, b;
} state_pair;

typedef struct separation_table {
    const gs_mealy *machine;
    gs_symbol *first_inputs;     /* by pair: of a shortest separating word, or GS_ABSENT */
    GS_VECTOR(state_pair) queue; /* the distinguishable pairs, by the length of that word */
} separation_table;

static gs_symbol *get_entry(const separation_table *table, gs_state a, gs_state b) {
    return &table->first_inputs[(size_t)MAX(a, b) * table->machine->state_count + MIN(a, b)];
}

static bool is_distinguishable(const separation_table *table, gs_state a, gs_state b) {
    return *get_entry(table, a, b) != GS_ABSENT;
}

static void mark_distinguishable(separation_table *table, gs_state a, gs_state b, gs_symbol first_input) {
    if (is_distinguishable(table, a, b))
        return;
    *get_entry(table, a, b) = first_input;
    gs_push(table->queue, (state_pair){a, b});
}

static uint32_t *create_absent_array(size_t count) {
    return memset(g_new(uint32_t, count), 0xff, count * sizeof(uint32_t));
}

static void separate_by_outputs(separation_table *table) {
    const gs_mealy *machine = table->machine;
    for (gs_state a = 0; a < machine->state_count; a++)
        for (gs_state b = 0; b < a; b++)
            for (gs_symbol input = 0; input < machine->input_count && !is_distinguishable(table, a, b);
                 input++)
                if (gs_mealy_has_edge(machine, a, input) && gs_mealy_has_edge(machine, b, input) &&
                    gs_mealy_get_edge(machine, a, input).output !=
                        gs_mealy_get_edge(machine, b, input).output)
                    mark_distinguishable(table, a, b, input);
}

/* Breadth first, backwards. The predecessors of a state on an input are a linked list. */
static void separate_by_successors(separation_table *table) {
    const gs_mealy *machine = table->machine;
    size_t input_count = machine->input_count;
    g_autofree gs_state *first_predecessors = create_absent_array(machine->edges.count);
    g_autofree gs_state *next_predecessors = create_absent_array(machine->edges.count);
    for (gs_state state = 0; state < machine->state_count; state++) {
        for (gs_symbol input = 0; input < input_count; input++) {
            if (!gs_mealy_has_edge(machine, state, input))
                continue;
            gs_state *first =
                &first_predecessors[gs_mealy_get_edge(machine, state, input).to * input_count + input];
            next_predecessors[state * input_count + input] = *first;
            *first = state;
        }
    }
    for (size_t i = 0; i < table->queue.count; i++) {
        state_pair pair = table->queue.at[i];
        for (gs_symbol input = 0; input < input_count; input++)
            for (gs_state a = first_predecessors[pair.a * input_count + input]; a != GS_ABSENT;
                 a = next_predecessors[a * input_count + input])
                for (gs_state b = first_predecessors[pair.b * input_count + input]; b != GS_ABSENT;
                     b = next_predecessors[b * input_count + input])
                    mark_distinguishable(table, a, b, input);
    }
}

static void insert_separating_word(const separation_table *table, gs_state a, gs_state b, gs_tree *words) {
    gs_edge left = {.to = a}, right = {.to = b};
    for (uint32_t node = 0; left.output == right.output;) {
        gs_symbol input = *get_entry(table, left.to, right.to);
        left = gs_mealy_get_edge(table->machine, left.to, input);
        right = gs_mealy_get_edge(table->machine, right.to, input);
        uint32_t child = gs_tree_get_child(words, node, input);
        node = child == GS_ABSENT ? gs_tree_add_child(words, node, input, left.output) : child;
    }
}

/* Leaves out each word that is a prefix of another. */
static void collect_identifiers(const separation_table *table, gs_state state, gs_words *identifiers) {
    gs_tree *words = gs_tree_create();
    for (gs_state other = 0; other < table->machine->state_count; other++)
        if (is_distinguishable(table, state, other))
            insert_separating_word(table, state, other, words);
    for (uint32_t node = 0; node < words->nodes.count; node++) {
        if (words->nodes.at[node].first_child == GS_ABSENT) {
            gs_push(*identifiers, (gs_word){});
            gs_tree_append_word(words, node, &gs_last(*identifiers));
        }
    }
    gs_tree_destroy(words);
}

/* Greedy: a clique that is not the largest makes the suite longer, but no less complete. */
static void add_maximal_clique(gs_partial_basis *basis, const separation_table *table, gs_state first_state) {
    gs_word members = {};
    gs_push(members, first_state);
    for (gs_state state = 0; state < basis->states.count; state++) {
        bool can_join = true;
        for (size_t i = 0; i < members.count && can_join; i++)
            can_join = is_distinguishable(table, state, members.at[i]);
        if (can_join)
            gs_push(members, state);
    }
    for (size_t i = 0; i < members.count; i++)
        gs_push(basis->states.at[members.at[i]].clique_indexes, (uint32_t)basis->clique_sizes.count);
    gs_push(basis->clique_sizes, (uint32_t)members.count);
    gs_word_free(&members);
}

static void analyze_states(gs_partial_basis *basis) {
    size_t state_count = basis->machine->state_count;
    separation_table table = {.machine = basis->machine,
                              .first_inputs = create_absent_array(state_count * state_count)};
    separate_by_outputs(&table);
    separate_by_successors(&table);
    for (gs_state state = 0; state < state_count; state++) {
        collect_identifiers(&table, state, &basis->states.at[state].identifiers);
        if (basis->states.at[state].clique_indexes.count == 0)
            add_maximal_clique(basis, &table, state);
    }
    g_free(table.first_inputs);
    gs_release(table.queue);
}

void gs_partial_basis_init(gs_partial_basis *basis, const gs_mealy *machine) {
    *basis = (gs_partial_basis){.machine = gs_mealy_minimize(machine)};
    gs_access_tree_build(&basis->access, basis->machine);
    gs_resize(basis->states, basis->machine->state_count);
    if (basis->states.count <= MAX_ANALYZED_STATE_COUNT)
        analyze_states(basis);
    else
        for (gs_state state = 0; state < basis->states.count; state++)
            gs_push(basis->states.at[state].identifiers, (gs_word){});
}

void gs_partial_basis_clear(gs_partial_basis *basis) {
    for (gs_state state = 0; state < basis->states.count; state++) {
        gs_words_free(&basis->states.at[state].identifiers);
        gs_word_free(&basis->states.at[state].clique_indexes);
    }
    gs_release(basis->states);
    gs_word_free(&basis->clique_sizes);
    gs_access_tree_free(&basis->access);
    gs_mealy_destroy(basis->machine);
}
