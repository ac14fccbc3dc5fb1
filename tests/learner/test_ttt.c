#include "learner/ttt.h"
#include "model/compare.h"
#include "model/minimize.h"
#include "targets/backends/simulated_backend.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

/* Learns with an exact equivalence oracle, and submits a random word before each of its counterexamples.
 * Returns the reset count. */
static uint64_t learn_exactly(const gs_algorithm *algorithm, const gs_mealy *machine, gs_random *random) {
    gs_fault fault = {};
    g_autoptr(gs_target) target = gs_simulated_target_open(machine, &fault);
    g_autoptr(gs_mealy) expected =
        gs_mealy_translate(machine, target->alphabet->names, target->outputs, &fault);
    g_autoptr(gs_learner) learner =
        gs_learner_create_unstarted(target, algorithm, gs_random_draw_below(random, 3));
    gs_learner_update_hypothesis(learner);
    gs_word word = {};
    while (true) {
        gs_generate_random_word(random, machine->input_count, gs_random_draw_below(random, 60), &word);
        assert_true(gs_learner_refine(learner, &word, &fault));
        if (gs_mealy_is_equivalent(learner->hypothesis, expected, &word))
            break;
        assert_true(gs_learner_refine(learner, &word, &fault));
    }
    g_autoptr(gs_mealy) minimal = gs_mealy_minimize(machine);
    assert_int_equal(learner->hypothesis->state_count, minimal->state_count);
    gs_word_free(&word);
    return target->reset_count;
}

/* Few edges differ in their output, and some end in a finding whose label is also an ordinary output. */
static gs_mealy *create_sparse_machine(gs_random *random) {
    gs_mealy *machine = gs_create_random_machine(random, 1 + gs_random_draw_below(random, 40),
                                                 1 + gs_random_draw_below(random, 4), 2);
    uint32_t live_state_count = machine->state_count;
    gs_state sink = gs_mealy_add_state(machine);
    for (size_t i = 0; i < machine->edges.count; i++) {
        gs_edge *edge = &machine->edges.at[i];
        if (i >= (size_t)live_state_count * machine->input_count)
            edge->output = GS_HALTED;
        else if (gs_random_draw_one_in(random, 40))
            edge->to = sink;
        else if (!gs_random_draw_one_in(random, 8))
            edge->output = GS_NONE;
    }
    return machine;
}

static void thousands_of_random_machines_are_learned_exactly(void **state) {
    (void)state;
    gs_random random = {1};
    for (int i = 0; i < 3000; i++) {
        g_autoptr(gs_mealy) machine =
            i % 2 ? create_sparse_machine(&random) : gs_create_random_machine(&random, 30, 3, 2);
        learn_exactly(i % 3 ? &gs_ttt : &gs_kv, machine, &random);
    }
}

/* Near-duplicate states differ in one transition, so a long word rarely separates them and the tree has
 * further levels below its root. */
static void large_machines_with_near_duplicate_states_and_findings_are_learned_exactly(void **state) {
    (void)state;
    gs_random random = {4};
    for (int i = 0; i < 40; i++) {
        uint32_t live_state_count = 200 + gs_random_draw_below(&random, 600),
                 input_count = 2 + gs_random_draw_below(&random, 5);
        g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, live_state_count, input_count,
                                                               2 + gs_random_draw_below(&random, 4));
        gs_state sink = gs_mealy_add_state(machine);
        for (gs_symbol input = 0; input < input_count; input++)
            gs_mealy_set(machine, sink, input, sink, GS_HALTED);
        for (gs_state duplicate = live_state_count - live_state_count / 16; duplicate < live_state_count;
             duplicate++) {
            gs_state original = gs_random_draw_below(&random, live_state_count / 2);
            memcpy(&machine->edges.at[duplicate * input_count], &machine->edges.at[original * input_count],
                   input_count * sizeof(gs_edge));
            machine->edges.at[duplicate * input_count + gs_random_draw_below(&random, input_count)].to =
                i % 2 ? sink : duplicate;
        }
        learn_exactly(&gs_ttt, machine, &random);
    }
}

static void a_large_random_machine_costs_at_most_four_queries_per_transition(void **state) {
    (void)state;
    gs_random random = {5};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 5000, 10, 4);
    assert_in_range(learn_exactly(&gs_ttt, machine, &random), 1, 4 * machine->edges.count);
}

static gs_mealy *create_counter_machine(gs_random *random, uint32_t modulus) {
    gs_mealy *machine = gs_create_random_machine(random, modulus, 2, 2);
    for (gs_state state = 0; state < modulus; state++) {
        gs_mealy_set(machine, state, 0, (state + 1) % modulus, state + 1 == modulus ? 2 : GS_NONE);
        gs_mealy_set(machine, state, 1, state, 3);
    }
    return machine;
}

static void a_counter_costs_quadratic_steps(void **state) {
    (void)state;
    enum { MODULUS = 500 };
    gs_random random = {2};
    gs_fault fault = {};
    g_autoptr(gs_mealy) machine = create_counter_machine(&random, MODULUS);
    g_autoptr(gs_target) target = gs_simulated_target_open(machine, &fault);
    g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, &gs_ttt, GS_BINARY_SEARCH);
    gs_symbol zeros[MODULUS] = {};
    assert_true(gs_learner_refine(learner, &(gs_word){zeros, MODULUS, 0}, &fault));
    assert_int_equal(learner->hypothesis->state_count, MODULUS);
    assert_in_range(target->step_count, 1, 20 * MODULUS * MODULUS);
}

static void a_counterexample_of_100000_symbols_costs_at_most_200_passes(void **state) {
    (void)state;
    enum { LENGTH = 100000 };
    gs_random random = {3};
    gs_fault fault = {};
    g_autoptr(gs_mealy) machine = create_counter_machine(&random, 5);
    g_autoptr(gs_target) target = gs_simulated_target_open(machine, &fault);
    g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, &gs_ttt, GS_BINARY_SEARCH);
    gs_word word = {};
    while (word.count < LENGTH) {
        gs_symbol input = word.count % (LENGTH / 5) != LENGTH / 5 - 1;
        gs_push(word, input);
    }
    assert_true(gs_learner_refine(learner, &word, &fault));
    assert_int_equal(learner->hypothesis->state_count, 5);
    assert_in_range(target->step_count, 1, 200 * LENGTH);
    gs_word_free(&word);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thousands_of_random_machines_are_learned_exactly),
        cmocka_unit_test(large_machines_with_near_duplicate_states_and_findings_are_learned_exactly),
        cmocka_unit_test(a_large_random_machine_costs_at_most_four_queries_per_transition),
        cmocka_unit_test(a_counter_costs_quadratic_steps),
        cmocka_unit_test(a_counterexample_of_100000_symbols_costs_at_most_200_passes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
