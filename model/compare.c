#include "model/compare.h"

#include "base/libc/fault.h"
#include "base/text.h"

static bool report_input_mismatch(const char *name, const char *description, gs_fault *fault) {
    g_autofree char *printable_name = gs_text_make_printable(name);
    return gs_fault_set(fault, "the inputs differ: \"%s\" is %s; both sides need the same inputs",
                        printable_name, description);
}

static bool check_same_inputs(const gs_mealy *machine, const gs_names *inputs, gs_fault *fault) {
    for (gs_symbol input = 0; input < machine->input_count; input++)
        if (gs_names_find(inputs, gs_names_get(machine->input_names, input)) == GS_ABSENT)
            return report_input_mismatch(gs_names_get(machine->input_names, input), "only in this model",
                                         fault);
    for (gs_symbol input = 0; input < gs_names_get_count(inputs); input++)
        if (gs_names_find(machine->input_names, gs_names_get(inputs, input)) >= machine->input_count)
            return report_input_mismatch(gs_names_get(inputs, input), "missing from this model", fault);
    return true;
}

gs_mealy *gs_mealy_translate(const gs_mealy *machine, gs_names *inputs, gs_names *outputs, gs_fault *fault) {
    if (!check_same_inputs(machine, inputs, fault))
        return nullptr;
    g_autofree gs_symbol *input_mapping = g_new(gs_symbol, machine->input_count);
    for (gs_symbol input = 0; input < machine->input_count; input++)
        input_mapping[input] = gs_names_find(inputs, gs_names_get(machine->input_names, input));
    uint32_t output_count = gs_names_get_count(machine->output_names);
    g_autofree gs_symbol *output_mapping = g_new(gs_symbol, output_count);
    for (gs_symbol output = 0; output < output_count; output++)
        output_mapping[output] = gs_names_intern(outputs, gs_names_get(machine->output_names, output));

    gs_mealy *result = gs_mealy_create(inputs, outputs);
    result->kind = machine->kind;
    result->initial_output = output_mapping[machine->initial_output];
    for (gs_state state = 0; state < machine->state_count; state++) {
        gs_mealy_add_state(result);
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            gs_mealy_set(result, state, input_mapping[input], edge.to,
                         edge.output == GS_MISSING_OUTPUT ? edge.output : output_mapping[edge.output]);
        }
    }
    return result;
}

/* The states of a and b after one word: the word of the pair at parent_index, followed by input. */
typedef struct state_pair {
    gs_state a, b;
    uint32_t parent_index;
    gs_symbol input;
} state_pair;

/* Union-find in a map, so that an early difference costs nothing for unvisited states. */
static uint32_t find_root(gs_map *parents, uint32_t item) {
    uint32_t root = item;
    for (uint32_t parent = 0; (parent = gs_map_get(parents, root)) != GS_ABSENT;)
        root = parent;
    while (item != root) {
        gs_map_slot *slot = gs_map_find_slot(parents, item);
        item = slot->value;
        slot->value = root;
    }
    return root;
}

/* Returns false if a and b were already in the same set. */
static bool merge_sets(gs_map *parents, uint32_t a, uint32_t b) {
    a = find_root(parents, a);
    b = find_root(parents, b);
    if (a != b)
        gs_map_put(parents, a, b);
    return a != b;
}

static void build_pair_word(const state_pair *pairs, uint32_t pair_index, gs_symbol input, gs_word *word) {
    gs_push(*word, input);
    for (; pair_index != 0; pair_index = pairs[pair_index].parent_index)
        gs_push(*word, pairs[pair_index].input);
    gs_word_reverse(word, 0);
}

/* Returns false if the pair was already in the set. */
static bool insert_pair(gs_map *pairs, gs_state a, gs_state b) {
    bool is_new = gs_map_get(pairs, gs_pack_pair(a, b)) == GS_ABSENT;
    gs_map_put(pairs, gs_pack_pair(a, b), 0);
    return is_new;
}

typedef enum search_mode { MERGE_STATES, VISIT_ALL_PAIRS } search_mode;
typedef enum search_result { AGREES, DIFFERS, NEEDS_ALL_PAIRS } search_result;

/* Searches breadth first. MERGE_STATES is Hopcroft and Karp's test. It relies on agreement being transitive,
 * which no longer holds once only one state of a pair has a transition. */
static search_result search_pairs(const gs_mealy *a, const gs_mealy *b, search_mode mode,
                                  gs_word *difference) {
    search_result result = AGREES;
    gs_map visited = {};
    GS_VECTOR(state_pair) pairs = {};
    if (mode == MERGE_STATES)
        merge_sets(&visited, 0, a->state_count);
    gs_push(pairs, (state_pair){});
    uint32_t input_count = MIN(a->input_count, b->input_count);
    for (uint32_t queue_index = 0; result == AGREES && queue_index < pairs.count; queue_index++) {
        for (gs_symbol input = 0; result == AGREES && input < input_count; input++) {
            gs_edge left = gs_mealy_get_edge(a, pairs.at[queue_index].a, input);
            gs_edge right = gs_mealy_get_edge(b, pairs.at[queue_index].b, input);
            if (left.output == GS_MISSING_OUTPUT || right.output == GS_MISSING_OUTPUT) {
                result = mode == MERGE_STATES && left.output != right.output ? NEEDS_ALL_PAIRS : AGREES;
            } else if (left.output != right.output) {
                result = DIFFERS;
                if (difference)
                    build_pair_word(pairs.at, queue_index, input, difference);
            } else if (mode == MERGE_STATES ? merge_sets(&visited, left.to, a->state_count + right.to)
                                            : insert_pair(&visited, left.to, right.to)) {
                gs_push(pairs, (state_pair){left.to, right.to, queue_index, input});
            }
        }
    }
    gs_release(pairs);
    gs_map_free(&visited);
    return result;
}

bool gs_mealy_is_equivalent(const gs_mealy *a, const gs_mealy *b, gs_word *difference) {
    if (difference)
        difference->count = 0;
    if (a->kind != GS_MEALY && b->kind != GS_MEALY && a->initial_output != b->initial_output)
        return false;
    search_result result = search_pairs(a, b, MERGE_STATES, difference);
    if (result == NEEDS_ALL_PAIRS)
        result = search_pairs(a, b, VISIT_ALL_PAIRS, difference);
    return result == AGREES;
}
