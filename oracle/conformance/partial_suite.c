#include "oracle/conformance/partial_suite.h"

#include "base/file.h"

#include <jansson.h>

enum { MAX_SAVED_STEP_COUNT = 1 << 20 };

static const gs_partial_state *get_last_state(const gs_partial_suite *suite) {
    return &suite->basis.states.at[gs_last(suite->states)];
}

static void push_input(gs_partial_suite *suite, gs_symbol input) {
    gs_state successor = gs_mealy_get_edge(suite->basis.machine, gs_last(suite->states), input).to;
    gs_push(suite->infix, input);
    gs_push(suite->states, successor);
    const gs_word *cliques = &get_last_state(suite)->clique_indexes;
    for (size_t i = 0; i < cliques->count; i++)
        suite->visit_counts.at[cliques->at[i]]++;
}

static gs_symbol pop_input(gs_partial_suite *suite) {
    const gs_word *cliques = &get_last_state(suite)->clique_indexes;
    for (size_t i = 0; i < cliques->count; i++)
        suite->visit_counts.at[cliques->at[i]]--;
    suite->states.count--;
    return gs_pop(suite->infix);
}

static bool exceeds_state_bound(const gs_partial_suite *suite) {
    uint64_t state_bound = (uint64_t)suite->basis.machine->state_count + suite->extra_state_count;
    const gs_word *cliques = &get_last_state(suite)->clique_indexes;
    for (size_t i = 0; i < cliques->count; i++)
        if (suite->basis.clique_sizes.at[cliques->at[i]] + suite->visit_counts.at[cliques->at[i]] >
            state_bound)
            return true;
    return false;
}

/* Extends the infix with the first specified input from first_input on. Returns false if there is none. */
static bool push_specified_input(gs_partial_suite *suite, gs_symbol first_input) {
    for (gs_symbol input = first_input; input < suite->basis.machine->input_count; input++) {
        if (gs_mealy_has_edge(suite->basis.machine, gs_last(suite->states), input)) {
            push_input(suite, input);
            return true;
        }
    }
    return false;
}

/* One step of a depth-first traversal of the infixes up to infix_length, from each state in turn. Returns
 * false, and is at the start again, after the last. */
static bool advance_traversal(gs_partial_suite *suite) {
    if (suite->infix.count < suite->infix_length) {
        if (exceeds_state_bound(suite))
            suite->has_pruned_infix = true;
        else if (push_specified_input(suite, 0))
            return true;
    }
    while (suite->infix.count)
        if (push_specified_input(suite, pop_input(suite) + 1))
            return true;
    suite->states.at[0] = (suite->states.at[0] + 1) % suite->basis.machine->state_count;
    return suite->states.at[0] != 0;
}

static bool find_next_infix(gs_partial_suite *suite) {
    do {
        if (advance_traversal(suite))
            continue;
        if (!suite->has_tests)
            return false;
        suite->has_tests = false;
        suite->infix_length++;
    } while (suite->infix.count < suite->infix_length);
    suite->identifier_index = 0;
    return true;
}

bool gs_partial_suite_next_test(gs_partial_suite *suite, gs_word *word) {
    if (suite->identifier_index == get_last_state(suite)->identifiers.count && !find_next_infix(suite))
        return false;
    suite->has_tests = true;
    const gs_word *identifier = &get_last_state(suite)->identifiers.at[suite->identifier_index++];
    word->count = 0;
    gs_access_tree_append_sequence(&suite->basis.access, suite->states.at[0], word);
    gs_word_append(word, suite->infix.at, suite->infix.count);
    gs_word_append(word, identifier->at, identifier->count);
    return true;
}

void gs_partial_suite_restart(gs_partial_suite *suite, uint32_t extra_state_count) {
    while (suite->infix.count)
        pop_input(suite);
    gs_word_assign(&suite->states, &(gs_state){0}, 1);
    suite->extra_state_count = extra_state_count;
    suite->infix_length = 0;
    suite->identifier_index = 0;
    suite->has_pruned_infix = suite->has_tests = false;
}

void gs_partial_suite_init(gs_partial_suite *suite, const gs_mealy *machine, uint32_t extra_state_count) {
    *suite = (gs_partial_suite){};
    gs_partial_basis_init(&suite->basis, machine);
    gs_resize(suite->visit_counts, suite->basis.clique_sizes.count);
    gs_partial_suite_restart(suite, extra_state_count);
}

void gs_partial_suite_clear(gs_partial_suite *suite) {
    gs_partial_basis_clear(&suite->basis);
    gs_word_free(&suite->infix);
    gs_word_free(&suite->states);
    gs_word_free(&suite->visit_counts);
}

static char *format_test(const gs_mealy *machine, const gs_word *word) {
    json_t *inputs = json_array(), *outputs = json_array();
    gs_edge edge = {};
    for (size_t i = 0; i < word->count; i++) {
        edge = gs_mealy_get_edge(machine, edge.to, word->at[i]);
        json_array_append_new(inputs, json_string(gs_names_get(machine->input_names, word->at[i])));
        json_array_append_new(outputs, json_string(gs_names_get(machine->output_names, edge.output)));
    }
    json_auto_t *test = json_pack("{so so}", "inputs", inputs, "outputs", outputs);
    return json_dumps(test, 0);
}

bool gs_partial_suite_save(const gs_mealy *machine, uint32_t extra_state_count, const char *path,
                           bool *is_complete, gs_fault *fault) {
    gs_partial_suite suite;
    gs_partial_suite_init(&suite, machine, extra_state_count);
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_word word = {};
    for (size_t step_count = 0;
         !(*is_complete = !gs_partial_suite_next_test(&suite, &word)) && step_count < MAX_SAVED_STEP_COUNT;
         step_count += word.count) {
        g_autofree char *line = word.count ? format_test(suite.basis.machine, &word) : nullptr;
        if (line)
            g_string_append_c(g_string_append(text, line), '\n');
    }
    g_autofree char *header =
        g_strdup_printf("{\"format\": 1, \"states\": %u, \"extra_states\": %d}\n",
                        suite.basis.machine->state_count, *is_complete ? (int)extra_state_count : -1);
    g_string_prepend(text, header);
    gs_word_free(&word);
    gs_partial_suite_clear(&suite);
    return gs_file_write(path, text->str, text->len, fault);
}
