/* Tests the complete methods against mutants: with snapshots, without them, and on a parallel target. */
#include "model/compare.h"
#include "model/minimize.h"
#include "oracle/chain.h"
#include "oracle/conformance/suite.h"
#include "targets/backends/simulated_backend.h"
#include "targets/wrappers/cache.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

typedef enum target_mode { MODE_PLAIN, MODE_CACHED, MODE_SNAPSHOTS, MODE_PARALLEL, MODE_COUNT } target_mode;

/* A back end that simulates machine and supports snapshots. */
typedef struct mock_backend {
    gs_backend base;
    const gs_mealy *machine;
    gs_state state;
} mock_backend;

static void reset_mock(gs_backend *backend) {
    ((mock_backend *)backend)->state = 0;
}

static size_t run_mock(gs_backend *backend, const gs_symbol *inputs, size_t count, const gs_symbol *expected,
                       gs_symbol *outputs) {
    mock_backend *self = (mock_backend *)backend;
    for (size_t i = 0; i < count; i++) {
        gs_symbol output = 0;
        self->state = gs_mealy_step(self->machine, self->state, inputs[i], &output);
        outputs[i] = output;
        if (gs_should_stop_run(output, expected, i))
            return i + 1;
    }
    return count;
}

static void destroy_mock(gs_backend *backend) {
    g_free(backend);
}

static size_t get_snapshot_size(gs_backend *backend) {
    return sizeof((mock_backend *)backend)->state;
}

static void save_snapshot(gs_backend *backend, void *snapshot) {
    *(gs_state *)snapshot = ((mock_backend *)backend)->state;
}

static void restore_snapshot(gs_backend *backend, const void *snapshot) {
    ((mock_backend *)backend)->state = *(const gs_state *)snapshot;
}

static gs_target *open_target(const gs_mealy *machine, target_mode mode) {
    static const gs_backend_ops ops = {.reset = reset_mock,
                                       .run = run_mock,
                                       .destroy = destroy_mock,
                                       .get_snapshot_size = get_snapshot_size,
                                       .save_snapshot = save_snapshot,
                                       .restore_snapshot = restore_snapshot};
    gs_fault fault = {};
    gs_target *target = gs_simulated_target_open(machine, &fault);
    require(target);
    if (mode == MODE_SNAPSHOTS) {
        mock_backend *self = g_new0(mock_backend, 1);
        self->machine = machine;
        gs_target_push_backend(target, &self->base, &ops);
        target->capabilities.step_cost = GS_COST_CALL;
    }
    if (mode == MODE_CACHED)
        gs_target_push_cache(target);
    if (mode == MODE_PARALLEL)
        target->parallelism = 4;
    return target;
}

typedef struct search_result {
    bool has_counterexample;
    int extra_state_count;
} search_result;

/* Runs chain until it finds a counterexample or has covered `bound` extra states. */
static search_result run_oracle_to_bound(const gs_mealy *system, const gs_mealy *model, const char *chain,
                                         int bound, target_mode mode) {
    gs_fault fault = {};
    g_autoptr(gs_target) target = open_target(system, mode);
    g_autoptr(gs_mealy) hypothesis =
        gs_mealy_translate(model, target->alphabet->names, target->outputs, &fault);
    g_autoptr(gs_oracle) oracle =
        gs_oracle_create(target, &(gs_oracle_options){chain, nullptr, (unsigned)bound, 0}, &fault);
    require(oracle && hypothesis);
    gs_word word = {};
    gs_answer answer = GS_NOTHING_YET;
    while (answer != GS_COUNTEREXAMPLE && oracle->search.evidence.extra_state_count < bound) {
        answer = gs_oracle_find(oracle, hypothesis, 7, &word, &fault);
        assert_int_not_equal(answer, GS_FAILED);
    }
    if (answer == GS_COUNTEREXAMPLE) {
        gs_symbol system_output = 0;
        gs_symbol model_output = 0;
        gs_mealy_step(system, gs_mealy_run_word(system, 0, word.at, word.count - 1, nullptr), gs_last(word),
                      &system_output);
        gs_mealy_step(model, gs_mealy_run_word(model, 0, word.at, word.count - 1, nullptr), gs_last(word),
                      &model_output);
        assert_int_not_equal(system_output, model_output);
    }
    gs_word_free(&word);
    return (search_result){answer == GS_COUNTEREXAMPLE, oracle->search.evidence.extra_state_count};
}

/* Few distinct outputs and many self-loops make states hard to distinguish. The result may have equivalent
 * and unreachable states. */
static gs_mealy *create_ambiguous_machine(gs_random *random, uint32_t max_state_count) {
    gs_mealy *machine = gs_create_random_machine(random, 1 + gs_random_draw_below(random, max_state_count),
                                                 2 + gs_random_draw_below(random, 2), 2);
    for (size_t i = 0; i < machine->edges.count; i++) {
        if (gs_random_draw_one_in(random, 2))
            machine->edges.at[i].output = GS_NONE;
        if (gs_random_draw_one_in(random, 6))
            machine->edges.at[i].to = (gs_state)(i / machine->input_count);
    }
    return machine;
}

/* Returns the minimized model plus a chain of extra_state_count cloned states, with one mutated transition at
 * its end. */
static gs_mealy *create_mutant(const gs_mealy *model, int extra_state_count, gs_random *random) {
    gs_mealy *mutant = gs_mealy_minimize(model);
    gs_state from = gs_random_draw_below(random, mutant->state_count);
    for (int i = 0;; i++) {
        gs_symbol input = gs_random_draw_below(random, mutant->input_count);
        gs_edge edge = gs_mealy_get_edge(mutant, from, input);
        if (i == extra_state_count) {
            if (gs_random_draw_one_in(random, 4))
                edge.output = edge.output == GS_NONE ? GS_HALTED + 1 : GS_NONE;
            else
                edge.to = gs_random_draw_below(random, mutant->state_count);
            gs_mealy_set(mutant, from, input, edge.to, edge.output);
            return mutant;
        }
        gs_state copy = gs_mealy_add_state(mutant);
        for (gs_symbol other = 0; other < mutant->input_count; other++)
            gs_mealy_set(mutant, copy, other, gs_mealy_get_edge(mutant, edge.to, other).to,
                         gs_mealy_get_edge(mutant, edge.to, other).output);
        gs_mealy_set(mutant, from, input, copy, edge.output);
        from = copy;
    }
}

static void check_against_mutants(const char *chain, uint32_t max_state_count, int trial_count) {
    gs_random random = {max_state_count};
    int detected_count = 0;
    for (int trial = 0; trial < trial_count; trial++) {
        int bound = 1 + trial % 3;
        g_autoptr(gs_mealy) model = create_ambiguous_machine(&random, max_state_count);
        g_autoptr(gs_mealy) mutant = create_mutant(model, bound, &random);
        search_result result =
            run_oracle_to_bound(mutant, model, chain, bound, (target_mode)(trial % MODE_COUNT));
        assert_int_equal(result.has_counterexample, !gs_mealy_is_equivalent(model, mutant, nullptr));
        assert_int_equal(result.has_counterexample, result.extra_state_count < 0);
        detected_count += result.has_counterexample;
    }
    assert_true(detected_count > trial_count / 4);
}

static void each_method_detects_every_mutant_within_its_bound(void **unused) {
    (void)unused;
    check_against_mutants("w", 12, 1500);
    check_against_mutants("wp", 11, 1500);
    check_against_mutants("hsi", 13, 1500);
    check_against_mutants("hads", 14, 1500);
    check_against_mutants("brute-force", 3, 200);
}

/* Only `length` consecutive repetitions of input 1 produce an output. */
static gs_mealy *create_combination_lock(uint32_t length) {
    gs_random random = {};
    gs_mealy *machine = gs_create_random_machine(&random, length, 2, 1);
    for (gs_state state = 0; state < length; state++) {
        gs_mealy_set(machine, state, 0, 0, GS_NONE);
        gs_mealy_set(machine, state, 1, (state + 1) % length, state + 1 == length ? GS_HALTED + 1 : GS_NONE);
    }
    return machine;
}

static void the_bound_is_tight_and_later_passes_exceed_it(void **unused) {
    (void)unused;
    g_autoptr(gs_mealy) system = create_combination_lock(7);
    g_autoptr(gs_mealy) model = gs_mealy_create_like(system);
    gs_mealy_add_state(model);
    search_result shallow = run_oracle_to_bound(system, model, "w", 5, MODE_SNAPSHOTS);
    assert_false(shallow.has_counterexample);
    assert_int_equal(shallow.extra_state_count, 5);
    assert_true(run_oracle_to_bound(system, model, "w", 6, MODE_SNAPSHOTS).has_counterexample);

    gs_fault fault = {};
    g_autoptr(gs_target) target = open_target(system, MODE_SNAPSHOTS);
    g_autoptr(gs_mealy) hypothesis =
        gs_mealy_translate(model, target->alphabet->names, target->outputs, &fault);
    g_autoptr(gs_oracle) oracle = gs_oracle_create(target, &(gs_oracle_options){.chain = "w"}, &fault);
    gs_word word = {};
    for (int slice = 0; slice < 1000 && word.count == 0; slice++)
        gs_oracle_find(oracle, hypothesis, 100, &word, &fault);
    assert_int_equal(word.count, 7);
    gs_word_free(&word);
}

static size_t count_tests(gs_test_basis *basis, gs_suite_pass pass) {
    gs_suite suite = {};
    size_t test_count = 0;
    for (size_t i = 0; i < basis->access_tree.bfs_order.count; i++)
        for (gs_suite_start_pass(&suite, basis, pass, basis->access_tree.bfs_order.at[i]);
             gs_suite_next_test(&suite);)
            test_count++;
    gs_suite_free(&suite);
    return test_count;
}

static void early_stopping_prunes_tests_after_a_rejected_input(void **unused) {
    (void)unused;
    gs_random random = {};
    g_autoptr(gs_mealy) ring = gs_create_random_machine(&random, 2, 3, 2);
    for (gs_state state = 0; state < 2; state++)
        for (gs_symbol input = 0; input < 3; input++)
            gs_mealy_set(ring, state, input, input ? state : 1 - state,
                         input ? GS_NONE : GS_HALTED + 1 + state);
    gs_test_basis basis = {};
    gs_test_basis_build(&basis, ring);
    /* Five transitions are outside the access tree, and one of them is not rejected. */
    assert_int_equal(count_tests(&basis, (gs_suite_pass){4, GS_IDENTIFY_HARMONIZED, false}), 5 * 3 * 3 * 3);
    assert_int_equal(count_tests(&basis, (gs_suite_pass){4, GS_IDENTIFY_HARMONIZED, true}), 3);
    gs_test_basis_free(&basis);
}

static void each_state_has_one_identifier_if_an_adaptive_sequence_exists(void **unused) {
    (void)unused;
    gs_random random = {5};
    gs_test_basis basis = {};
    gs_word word = {};
    for (int trial = 0; trial < 200; trial++) {
        /* Inputs 1 and 2 permute the states. Input 0 is a bad greedy choice: it separates many states, but
         * merges the rest. */
        g_autoptr(gs_mealy) machine =
            gs_create_random_machine(&random, 3 + gs_random_draw_below(&random, 30), 3, 3);
        for (gs_state state = 0; state < machine->state_count; state++) {
            gs_mealy_set(machine, state, 0, 0, gs_mealy_get_edge(machine, state, 0).output);
            gs_mealy_set(machine, state, 1, (state + 1) % machine->state_count, GS_NONE);
            gs_mealy_set(machine, state, 2, state, state ? GS_NONE : GS_HALTED + 1);
        }
        gs_test_basis_build(&basis, machine);
        for (gs_state state = 0; state < machine->state_count; state++) {
            uint32_t first = gs_test_basis_get_first_identifier(&basis, GS_IDENTIFY_ADAPTIVE, state);
            assert_int_equal(gs_test_basis_append_identifier(&basis, GS_IDENTIFY_ADAPTIVE, first, &word),
                             GS_ABSENT);
        }
    }
    gs_word_free(&word);
    gs_test_basis_free(&basis);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_method_detects_every_mutant_within_its_bound),
        cmocka_unit_test(the_bound_is_tight_and_later_passes_exceed_it),
        cmocka_unit_test(early_stopping_prunes_tests_after_a_rejected_input),
        cmocka_unit_test(each_state_has_one_identifier_if_an_adaptive_sequence_exists),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
