#include "model/compare.h"
#include "model/minimize.h"
#include "model/splitting.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

enum { MAX_STATE_COUNT = 24 };

/* The length of a shortest word that separates each pair, or 0, from the definition. */
static void compute_separating_lengths(const gs_mealy *machine,
                                       unsigned lengths[MAX_STATE_COUNT][MAX_STATE_COUNT]) {
    memset(lengths, 0, sizeof(unsigned) * MAX_STATE_COUNT * MAX_STATE_COUNT);
    for (unsigned length = 1; length <= machine->state_count; length++)
        for (gs_state a = 0; a < machine->state_count; a++)
            for (gs_state b = 0; b < machine->state_count; b++)
                for (gs_symbol input = 0; input < machine->input_count && !lengths[a][b]; input++) {
                    gs_edge left = gs_mealy_get_edge(machine, a, input);
                    gs_edge right = gs_mealy_get_edge(machine, b, input);
                    if (length == 1 ? left.output != right.output : lengths[left.to][right.to] == length - 1)
                        lengths[a][b] = length;
                }
}

static gs_mealy *create_sparse_machine(gs_random *random) {
    gs_mealy *machine = gs_create_random_machine(random, 1 + gs_random_draw_below(random, MAX_STATE_COUNT),
                                                 1 + gs_random_draw_below(random, 3), 3);
    for (size_t i = 0; i < machine->edges.count; i++)
        if (!gs_random_draw_one_in(random, 6))
            machine->edges.at[i].output = GS_NONE;
    return machine;
}

static bool has_different_outputs(const gs_mealy *a, gs_state from_a, const gs_mealy *b, gs_state from_b,
                                  const gs_word *word) {
    gs_symbol left[2 * MAX_STATE_COUNT];
    gs_symbol right[2 * MAX_STATE_COUNT];
    gs_mealy_run_word(a, from_a, word->at, word->count, left);
    gs_mealy_run_word(b, from_b, word->at, word->count, right);
    return memcmp(left, right, word->count * sizeof *left) != 0;
}

static void separating_sequences_separate_and_are_shortest(void **unused) {
    (void)unused;
    gs_random random = {1};
    gs_access_tree access = {};
    gs_splitting_tree tree = {};
    gs_word word = {};
    for (int iteration = 0; iteration < 400; iteration++) {
        g_autoptr(gs_mealy) machine = create_sparse_machine(&random);
        unsigned lengths[MAX_STATE_COUNT][MAX_STATE_COUNT];
        compute_separating_lengths(machine, lengths);
        gs_access_tree_build(&access, machine);
        gs_splitting_tree_build(&tree, machine, &access);
        for (gs_state a = 0; a < machine->state_count; a++) {
            for (gs_state b = 0; b < a; b++) {
                assert_int_equal(tree.leaves.at[a] == tree.leaves.at[b], lengths[a][b] == 0);
                if (!lengths[a][b])
                    continue;
                word.count = 0;
                gs_splitting_tree_append_sequence(
                    &tree, gs_splitting_tree_find_lca(&tree, tree.leaves.at[a], tree.leaves.at[b]), &word);
                assert_int_equal(word.count, lengths[a][b]);
                assert_true(has_different_outputs(machine, a, machine, b, &word));
            }
        }
    }
    gs_word_free(&word);
    gs_splitting_tree_free(&tree);
    gs_access_tree_free(&access);
}

static void a_minimized_machine_is_equivalent_minimal_and_in_bfs_order(void **unused) {
    (void)unused;
    gs_random random = {2};
    gs_access_tree access = {};
    for (int iteration = 0; iteration < 400; iteration++) {
        g_autoptr(gs_mealy) machine = create_sparse_machine(&random);
        gs_mealy_set(machine, 0, 0, 0, GS_NONE); /* may make states unreachable */
        g_autoptr(gs_mealy) minimal = gs_mealy_minimize(machine);
        assert_true(gs_mealy_is_equivalent(machine, minimal, nullptr));
        unsigned lengths[MAX_STATE_COUNT][MAX_STATE_COUNT];
        compute_separating_lengths(minimal, lengths);
        gs_access_tree_build(&access, minimal);
        assert_int_equal(access.bfs_order.count, minimal->state_count);
        for (gs_state a = 0; a < minimal->state_count; a++) {
            assert_int_equal(access.bfs_order.at[a], a);
            for (gs_state b = 0; b < a; b++)
                assert_true(lengths[a][b] > 0);
        }
    }
    gs_access_tree_free(&access);
}

static void a_changed_output_is_found_by_a_shortest_word(void **unused) {
    (void)unused;
    gs_random random = {3};
    gs_access_tree access = {};
    gs_word word = {};
    for (int iteration = 0; iteration < 400; iteration++) {
        g_autoptr(gs_mealy) machine = create_sparse_machine(&random);
        g_autoptr(gs_mealy) mutant = gs_mealy_copy(machine);
        gs_state state = gs_random_draw_below(&random, machine->state_count);
        gs_mealy_set(mutant, state, 0, gs_mealy_get_edge(machine, state, 0).to, GS_HALTED);
        gs_access_tree_build(&access, machine);
        assert_false(gs_mealy_is_equivalent(machine, mutant, &word));
        assert_int_equal(word.count, access.nodes.at[state].depth + 1);
        assert_true(has_different_outputs(machine, 0, mutant, 0, &word));
    }
    gs_word_free(&word);
    gs_access_tree_free(&access);
}

static void translation_matches_by_name_and_reports_a_missing_input(void **unused) {
    (void)unused;
    gs_random random = {4};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 9, 2, 3);
    gs_names *inputs = gs_names_create();
    gs_names *outputs = gs_names_create_outputs();
    gs_names_intern(outputs, "o2");
    gs_names_intern(inputs, "i1");
    gs_fault fault = {};
    assert_null(gs_mealy_translate(machine, inputs, outputs, &fault));
    assert_contains(fault.text, "\"i0\"");
    gs_names_intern(inputs, "i0");
    g_autoptr(gs_mealy) translated = gs_mealy_translate(machine, inputs, outputs, &fault);
    require(translated);
    for (gs_state state = 0; state < machine->state_count; state++) {
        gs_edge before = gs_mealy_get_edge(machine, state, 0);
        gs_edge after = gs_mealy_get_edge(translated, state, 1);
        assert_int_equal(before.to, after.to);
        assert_string_equal(gs_names_get(machine->output_names, before.output),
                            gs_names_get(outputs, after.output));
    }
    gs_names_unref(inputs);
    gs_names_unref(outputs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separating_sequences_separate_and_are_shortest),
        cmocka_unit_test(a_minimized_machine_is_equivalent_minimal_and_in_bfs_order),
        cmocka_unit_test(a_changed_output_is_found_by_a_shortest_word),
        cmocka_unit_test(translation_matches_by_name_and_reports_a_missing_input),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
