/* Every learner with every oracle, and what is particular to L*, L# and the black-box chain. */
#include "learner/lsharp.h"
#include "learner/lstar.h"
#include "model/compare.h"
#include "model/formats/formats.h"
#include "model/minimize.h"
#include "oracle/chain.h"
#include "oracle/corpus/corpus_oracle.h"
#include "oracle/kinds.h"
#include "oracle/ltl/ltl_oracle.h"
#include "targets/backends/simulated_backend.h"
#include "targets/wrappers/cache.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

enum { MAX_ITERATIONS = 20000 };

static gs_target *open_simulated_target(const gs_mealy *machine) {
    gs_fault fault = {};
    gs_target *target = gs_simulated_target_open(machine, &fault);
    require(target);
    return target;
}

/* Learns until the hypothesis is equivalent to `machine` or, without `stop_when_equivalent`, until the chain
 * is satisfied. Returns true if it is equivalent. */
static void expect_access_sequences_reach_their_states(const gs_learner *learner) {
    gs_word word = {};
    for (gs_state state = 0; state < learner->hypothesis->state_count; state++) {
        if (gs_mealy_is_halted(learner->hypothesis, state))
            continue;
        word.count = 0;
        gs_access_tree_append_sequence(&learner->access, state, &word);
        assert_int_equal(word.count, learner->access.nodes.at[state].depth);
        assert_int_equal(gs_mealy_run_word(learner->hypothesis, 0, word.at, word.count, nullptr), state);
    }
    gs_word_free(&word);
}

static bool learn_and_compare(gs_learner *learner, const gs_mealy *machine, const char *chain, uint64_t seed,
                              bool stop_when_equivalent) {
    gs_fault fault = {};
    g_autoptr(gs_oracle) oracle =
        gs_oracle_create(learner->target, &(gs_oracle_options){.chain = chain, .seed = seed}, &fault);
    require(oracle);
    gs_learner_update_hypothesis(learner);
    gs_word word = {};
    for (int iteration = 0;
         iteration < MAX_ITERATIONS &&
         !(stop_when_equivalent && gs_mealy_is_equivalent(machine, learner->hypothesis, nullptr));
         iteration++) {
        gs_answer oracle_result = gs_oracle_find(oracle, learner->hypothesis, 500, &word, &fault);
        if (oracle_result == GS_COUNTEREXAMPLE)
            gs_learner_refine(learner, &word, &fault);
        assert_string_equal(fault.text, "");
        if (oracle_result == GS_FINISHED && !stop_when_equivalent)
            break;
    }
    gs_word_free(&word);
    expect_access_sequences_reach_their_states(learner);
    return gs_mealy_is_equivalent(machine, learner->hypothesis, nullptr);
}

static void add_findings(gs_mealy *machine, gs_random *random) {
    gs_state sink = gs_mealy_add_state(machine);
    gs_symbol label = gs_names_intern(machine->output_names, "boom");
    for (gs_symbol input = 0; input < machine->input_count; input++) {
        gs_mealy_set(machine, sink, input, sink, GS_HALTED);
        gs_mealy_set(machine, gs_random_draw_below(random, sink), input, sink, label);
    }
}

static void every_learner_with_every_oracle_learns_random_machines(void **unused) {
    (void)unused;
    gs_random random = {1};
    for (const gs_algorithm *const *algorithm = gs_algorithms; *algorithm; algorithm++) {
        for (const gs_oracle_kind *const *kind = gs_oracle_kinds; *kind; kind++) {
            /* These oracles need seeds or properties, so hsi follows them in the chain. */
            bool needs_fallback = *kind == &gs_corpus_oracle || *kind == &gs_ltl_oracle ||
                                  strcmp((*kind)->name, "mutation") == 0 ||
                                  strcmp((*kind)->name, "pump") == 0 ||
                                  strcmp((*kind)->name, "explorer") == 0;
            g_autofree char *chain = g_strconcat((*kind)->name, needs_fallback ? ",hsi" : "", nullptr);
            for (uint64_t trial = 0; trial < 24; trial++) {
                g_autoptr(gs_mealy) machine = gs_create_random_machine(
                    &random, 1 + gs_random_draw_below(&random, 9), 2 + gs_random_draw_below(&random, 3), 2);
                if (trial % 4 == 0)
                    add_findings(machine, &random);
                g_autoptr(gs_target) target = open_simulated_target(machine);
                target->parallelism = trial % 5 ? 1 : 3;
                if (trial % 2)
                    gs_target_push_cache(target);
                g_autoptr(gs_learner) learner =
                    gs_learner_create_unstarted(target, *algorithm, (gs_analysis_strategy)(trial % 3));
                if (!learn_and_compare(learner, machine, chain, trial, true))
                    fail_msg("%s with %s failed in trial %d", (*algorithm)->name, chain, (int)trial);
            }
        }
    }
}

static void lstar_and_lsharp_learn_the_minimal_machine(void **unused) {
    (void)unused;
    gs_random random = {2};
    for (uint64_t trial = 0; trial < 1200; trial++) {
        g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 1 + gs_random_draw_below(&random, 30),
                                                               1 + gs_random_draw_below(&random, 4), 3);
        for (size_t i = 0; i < machine->edges.count; i++)
            if (trial % 3 && !gs_random_draw_one_in(&random, 5))
                machine->edges.at[i].output = GS_NONE;
        if (trial % 5 < 2)
            add_findings(machine, &random);
        g_autoptr(gs_target) target = open_simulated_target(machine);
        target->parallelism = trial % 7 ? 1 : 4;
        g_autoptr(gs_learner) learner = gs_learner_create_unstarted(
            target, trial % 2 ? &gs_lstar : &gs_lsharp, (gs_analysis_strategy)(trial / 2 % 3));
        gs_learner_update_hypothesis(learner);
        gs_word word = {};
        gs_fault fault = {};
        while (!gs_mealy_is_equivalent(machine, learner->hypothesis, &word))
            assert_true(gs_learner_refine(learner, &word, &fault));
        g_autoptr(gs_mealy) minimal = gs_mealy_minimize(machine);
        assert_int_equal(learner->hypothesis->state_count, minimal->state_count);
        gs_word_free(&word);
    }
}

static gs_mealy *parse_dot(const char *dot) {
    gs_fault fault = {};
    gs_mealy *machine = gs_mealy_parse(dot, strlen(dot), "test", &fault);
    assert_string_equal(fault.text, "");
    require(machine);
    return machine;
}

static bool is_accepted(const gs_mealy *dfa, const char *digits) {
    gs_symbol output = dfa->initial_output;
    for (gs_state state = 0; *digits; digits++)
        state = gs_mealy_step(dfa, state, gs_names_find(dfa->input_names, (char[]){*digits, '\0'}), &output);
    return strcmp(gs_names_get(dfa->output_names, output), GS_ACCEPT) == 0;
}

/* From Karl Meinke's lecture on learning-based testing: two hypotheses, with the counterexample 110 between.
 */
static void lstar_reproduces_meinkes_worked_example(void **unused) {
    (void)unused;
    g_autoptr(gs_mealy) dfa =
        parse_dot("digraph { a [shape=doublecircle]; b [shape=circle]; c [shape=doublecircle];"
                  "__start0 -> a; a -> a [label=0]; a -> b [label=1]; b -> a [label=0];"
                  "b -> c [label=1]; c -> b [label=0]; c -> a [label=1]; }");
    g_autoptr(gs_target) target = open_simulated_target(dfa);
    gs_fault fault = {};
    g_autoptr(gs_learner) learner = gs_learner_create(target, "lstar", &fault);
    require(learner);
    const gs_mealy *hypothesis = learner->hypothesis;
    assert_int_equal(hypothesis->state_count, 2);
    assert_true(is_accepted(hypothesis, "") && is_accepted(hypothesis, "0") &&
                !is_accepted(hypothesis, "1") && is_accepted(hypothesis, "10") &&
                is_accepted(hypothesis, "11"));
    assert_true(is_accepted(hypothesis, "110") && !is_accepted(dfa, "110"));

    gs_symbol zero = gs_names_find(dfa->input_names, "0");
    assert_true(
        gs_learner_refine(learner, &(gs_word){(gs_symbol[]){1 - zero, 1 - zero, zero}, 3, 3}, &fault));
    assert_int_equal(hypothesis->state_count, 3);
    static const char *const table[][2] = {{"", "110"},     {"1", "011"},    {"11", "101"},
                                           {"110", "011"},  {"0", "110"},    {"10", "110"},
                                           {"1100", "110"}, {"1101", "101"}, {"111", "110"}};
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        for (int column = 0; column < 3; column++) {
            g_autofree char *word =
                g_strconcat(table[row][0], (const char *[]){"", "0", "1"}[column], nullptr);
            assert_int_equal(is_accepted(hypothesis, word), table[row][1][column] == '1');
        }
    }
}

static void every_learner_learns_moore_machines(void **unused) {
    (void)unused;
    gs_random random = {3};
    for (uint64_t trial = 0; trial < 200; trial++) {
        g_autoptr(gs_mealy) machine =
            gs_create_random_machine(&random, 1 + gs_random_draw_below(&random, 12), 2, 2);
        machine->kind = GS_MOORE;
        machine->initial_output = GS_HALTED + 1;
        for (size_t i = 0; i < machine->edges.count; i++)
            machine->edges.at[i].output = GS_HALTED + 1 + machine->edges.at[i].to % 2;
        for (const gs_algorithm *const *algorithm = gs_algorithms; *algorithm; algorithm++) {
            g_autoptr(gs_target) target = open_simulated_target(machine);
            g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, *algorithm, GS_BINARY_SEARCH);
            assert_true(learn_and_compare(learner, machine, nullptr, trial, true));
            assert_int_equal(learner->hypothesis->kind, GS_MOORE);
        }
    }
}

/* A handshake of six steps, where any other input closes the connection. A second transition into its second
 * state sets a flag that affects only the last output. */
static gs_mealy *create_handshake_machine(void) {
    enum { STEP_COUNT = 6, INPUT_COUNT = 12, CLOSED_STATE = 2 * STEP_COUNT };
    gs_random random = {};
    gs_mealy *machine = gs_create_random_machine(&random, CLOSED_STATE + 1, INPUT_COUNT, STEP_COUNT + 1);
    for (gs_state state = 0; state <= CLOSED_STATE; state++)
        for (gs_symbol input = 0; input < INPUT_COUNT; input++)
            gs_mealy_set(machine, state, input, CLOSED_STATE, GS_NONE);
    for (gs_state state = 0; state < CLOSED_STATE; state++) {
        gs_state step = state % STEP_COUNT;
        gs_mealy_set(machine, state, step, step + 1 < STEP_COUNT ? state + 1 : state,
                     GS_HALTED + 1 + step + (state + 1 == CLOSED_STATE));
    }
    gs_mealy_set(machine, 0, INPUT_COUNT - 1, STEP_COUNT + 1, GS_HALTED + 1);
    return machine;
}

static void the_black_box_defaults_find_a_flag_beyond_the_extra_state_bound(void **unused) {
    (void)unused;
    g_autoptr(gs_mealy) machine = create_handshake_machine();
    for (uint64_t seed = 0; seed < 6; seed++) {
        g_autoptr(gs_target) target = open_simulated_target(machine);
        gs_fault fault = {};
        g_autoptr(gs_learner) learner = gs_learner_create(target, nullptr, &fault);
        require(learner);
        assert_ptr_equal(learner->algorithm, &gs_lsharp);
        assert_true(learn_and_compare(learner, machine, nullptr, seed, seed % 2));
        if (seed % 2) /* less than the complete suite for one extra state, which would miss the flag */
            assert_in_range(target->reset_count + target->step_count, 1,
                            8 * machine->edges.count * machine->input_count);
    }
}

/* The inputs 0 to attempt_length - 1, in order, are one failed attempt. Any other input resets the count. */
static gs_mealy *create_attempt_counter(uint32_t attempt_count, uint32_t attempt_length) {
    gs_random random = {};
    gs_state locked_state = attempt_count * attempt_length;
    gs_mealy *machine = gs_create_random_machine(&random, locked_state + 1, 8, 3);
    for (gs_state state = 0; state <= locked_state; state++) {
        for (gs_symbol input = 0; input < machine->input_count; input++)
            gs_mealy_set(machine, state, input, state == locked_state ? locked_state : 0, GS_NONE);
        if (state < locked_state)
            gs_mealy_set(machine, state, state % attempt_length, state + 1,
                         GS_HALTED + 1 + state % attempt_length);
    }
    return machine;
}

static void the_black_box_defaults_find_counters_of_attempts(void **unused) {
    (void)unused;
    static const uint32_t counters[][2] = {{5, 1}, {10, 3}, {32, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        g_autoptr(gs_mealy) machine = create_attempt_counter(counters[i][0], counters[i][1]);
        g_autoptr(gs_target) target = open_simulated_target(machine);
        g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, &gs_lsharp, GS_BINARY_SEARCH);
        assert_true(learn_and_compare(learner, machine, nullptr, i, false));
    }
}

static void a_thousand_inputs_are_learned(void **unused) {
    (void)unused;
    gs_random random = {4};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 4, 1000, 3);
    g_autoptr(gs_target) target = open_simulated_target(machine);
    g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, &gs_lsharp, GS_BINARY_SEARCH);
    assert_true(learn_and_compare(learner, machine, nullptr, 0, true));
}

typedef struct noisy_system {
    gs_random random;
    unsigned state;
} noisy_system;

static void reset_noisy_system(void *context) {
    ((noisy_system *)context)->state = 0;
}

static const char *step_noisy_system(void *context, gs_symbol input, bool *is_finding) {
    noisy_system *self = context;
    *is_finding = false;
    self->state = (self->state + input) % 5;
    return (self->state == 4) != gs_random_draw_one_in(&self->random, 40) ? "yes" : "no";
}

/* A ring whose states only the full cycle separates has no separating sequence within the lookahead. */
static gs_mealy *create_ring(uint32_t state_count, uint32_t input_count) {
    gs_mealy *machine = gs_create_random_machine(&(gs_random){}, state_count, input_count, 1);
    for (gs_state state = 0; state < state_count; state++)
        for (gs_symbol input = 0; input < input_count; input++)
            gs_mealy_set(machine, state, input, (state + (input == 0)) % state_count, GS_NONE);
    gs_mealy_set(machine, state_count - 1, 0, 0, gs_names_intern(machine->output_names, "wrap"));
    return machine;
}

/* With a pass over the alphabet for each query, either machine takes many minutes of CPU time. */
static void lsharp_time_is_not_quadratic_in_the_input_count(void **) {
    enum { INPUT_COUNT = 30'000, RING_LENGTH = 6, MAX_CPU_SECONDS = 60 };
    gs_mealy *machines[] = {gs_create_random_machine(&(gs_random){1}, 3, INPUT_COUNT, 4),
                            create_ring(RING_LENGTH, INPUT_COUNT)};
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        g_autoptr(gs_mealy) machine = machines[i];
        g_autoptr(gs_target) target = open_simulated_target(machine);
        clock_t start_time = clock();
        g_autoptr(gs_learner) learner = gs_learner_create(target, "lsharp", &(gs_fault){});
        gs_word counterexample = {};
        while (!gs_mealy_is_equivalent(machine, learner->hypothesis, &counterexample))
            assert_true(gs_learner_refine(learner, &counterexample, &(gs_fault){}));
        gs_word_free(&counterexample);
        assert_true((clock() - start_time) / CLOCKS_PER_SEC < MAX_CPU_SECONDS);
    }
}

static void lsharp_reports_inconsistent_outputs(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 50; seed++) {
        gs_fault fault = {};
        noisy_system system = {{seed}, 0};
        g_autoptr(gs_target) target =
            gs_target_custom(&(gs_custom_target){(const char *[]){"a", "b", nullptr}, &system,
                                                 reset_noisy_system, step_noisy_system},
                             &fault);
        g_autoptr(gs_oracle) oracle = gs_oracle_create(target, nullptr, &fault);
        g_autoptr(gs_learner) learner = gs_learner_create(target, "lsharp", &fault);
        gs_word word = {};
        while (learner && !gs_fault_is_set(&fault))
            if (gs_oracle_find(oracle, learner->hypothesis, 500, &word, &fault) == GS_COUNTEREXAMPLE)
                gs_learner_refine(learner, &word, &fault);
        assert_contains(fault.text, "not deterministic");
        gs_word_free(&word);
    }
}

/* The target's last input is hidden until the machine over the other inputs is learned. */
static void lstar_and_lsharp_support_a_growing_alphabet(void **unused) {
    (void)unused;
    gs_random random = {5};
    for (uint64_t trial = 0; trial < 100; trial++) {
        g_autoptr(gs_mealy) machine =
            gs_create_random_machine(&random, 1 + gs_random_draw_below(&random, 12), 3, 2);
        g_autoptr(gs_target) target = open_simulated_target(machine);
        target->alphabet->names->texts.count--;
        g_autoptr(gs_learner) learner =
            gs_learner_create_unstarted(target, trial % 2 ? &gs_lstar : &gs_lsharp, GS_BINARY_SEARCH);
        assert_true(learn_and_compare(learner, machine, "hsi", trial, true));
        target->alphabet->names->texts.count++;
        assert_true(learn_and_compare(learner, machine, "hsi", trial, true));
        assert_int_equal(learner->hypothesis->input_count, 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_learner_with_every_oracle_learns_random_machines),
        cmocka_unit_test(lstar_and_lsharp_learn_the_minimal_machine),
        cmocka_unit_test(lstar_reproduces_meinkes_worked_example),
        cmocka_unit_test(every_learner_learns_moore_machines),
        cmocka_unit_test(the_black_box_defaults_find_a_flag_beyond_the_extra_state_bound),
        cmocka_unit_test(the_black_box_defaults_find_counters_of_attempts),
        cmocka_unit_test(a_thousand_inputs_are_learned),
        cmocka_unit_test(lsharp_time_is_not_quadratic_in_the_input_count),
        cmocka_unit_test(lsharp_reports_inconsistent_outputs),
        cmocka_unit_test(lstar_and_lsharp_support_a_growing_alphabet),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
