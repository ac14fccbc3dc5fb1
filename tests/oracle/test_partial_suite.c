/* The state-counting suite of a partial machine, checked against the product of machine and target. */
#include "model/compare.h"
#include "oracle/conformance/partial_suite.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

static bool passes_suite(gs_partial_suite *suite, const gs_mealy *target) {
    gs_partial_suite_restart(suite, suite->extra_state_count);
    gs_word word = {};
    bool has_passed = true;
    while (has_passed && gs_partial_suite_next_test(suite, &word)) {
        gs_edge expected = {}, actual = {};
        for (size_t i = 0; i < word.count && has_passed; i++) {
            assert_true(gs_mealy_has_edge(suite->basis.machine, expected.to, word.at[i]));
            expected = gs_mealy_get_edge(suite->basis.machine, expected.to, word.at[i]);
            actual = gs_mealy_get_edge(target, actual.to, word.at[i]);
            has_passed = expected.output == actual.output;
        }
    }
    gs_word_free(&word);
    return has_passed;
}

/* Steps through all machines of its size with two outputs. Returns false after the last. */
static bool advance_machine(gs_mealy *machine, gs_symbol first_output) {
    for (gs_edge *edge = machine->edges.at; edge < machine->edges.at + machine->edges.count; edge++) {
        if (++edge->to < machine->state_count)
            return true;
        *edge = (gs_edge){0, edge->output == first_output ? first_output + 1 : first_output};
        if (edge->output != first_output)
            return true;
    }
    return false;
}

static void every_target_within_the_bound_passes_if_and_only_if_it_conforms(void **) {
    enum { STATE_BOUND = 3 };
    gs_random random = {1};
    for (int trial = 0; trial < 24; trial++) {
        g_autoptr(gs_mealy) target = gs_create_random_machine(&random, STATE_BOUND, 2, 2);
        g_autoptr(gs_mealy) machine = gs_delete_random_transitions(&random, target, 25);
        gs_partial_suite suite;
        gs_partial_suite_init(&suite, machine, 0);
        suite.extra_state_count = STATE_BOUND - suite.basis.machine->state_count;
        gs_symbol first_output = gs_names_intern(target->output_names, "o0");
        assert_int_equal(gs_names_intern(target->output_names, "o1"), first_output + 1);
        for (size_t i = 0; i < target->edges.count; i++)
            target->edges.at[i] = (gs_edge){0, first_output};
        do
            assert_int_equal(passes_suite(&suite, target), gs_mealy_is_equivalent(machine, target, nullptr));
        while (advance_machine(target, first_output));
        gs_partial_suite_clear(&suite);
    }
}

static void a_mutant_with_an_extra_state_passes_if_and_only_if_it_conforms(void **) {
    gs_random random = {2};
    for (int trial = 0; trial < 3000; trial++) {
        g_autoptr(gs_mealy) target =
            gs_create_random_machine(&random, 2 + gs_random_draw_below(&random, 4), 2, 2);
        g_autoptr(gs_mealy) machine = gs_delete_random_transitions(&random, target, 20);
        gs_state original = gs_random_draw_below(&random, target->state_count),
                 clone = gs_mealy_add_state(target);
        for (gs_symbol input = 0; input < 2; input++) {
            gs_edge edge = gs_mealy_get_edge(target, original, input);
            gs_mealy_set(target, clone, input, edge.to, edge.output);
        }
        target->edges.at[gs_random_draw_below(&random, target->edges.count)].to = clone;
        target->edges.at[gs_random_draw_below(&random, target->edges.count)].to =
            gs_random_draw_below(&random, clone);
        gs_partial_suite suite;
        gs_partial_suite_init(&suite, machine, 0);
        suite.extra_state_count = target->state_count - suite.basis.machine->state_count;
        assert_int_equal(passes_suite(&suite, target), gs_mealy_is_equivalent(machine, target, nullptr));
        gs_partial_suite_clear(&suite);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_target_within_the_bound_passes_if_and_only_if_it_conforms),
        cmocka_unit_test(a_mutant_with_an_extra_state_passes_if_and_only_if_it_conforms),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
