#include "corpus_tools/encoding.h"
#include "model/compare.h"
#include "oracle/chain.h"
#include "targets/backends/simulated_backend.h"
#include "tests/support/machines.h"
#include "tests/support/process.h"

typedef struct chain_fixture {
    gs_target *target;
    gs_mealy *reference_machine;
    gs_oracle *oracle;
    GString *slice_log; /* for each slice, the first letter of its oracle's name */
    gs_word word;
    gs_fault fault;
} chain_fixture;

static void log_slice(void *context, const gs_chain_stage *stage) {
    g_string_append_c(((chain_fixture *)context)->slice_log, stage->kind->name[0]);
}

static void set_up_fixture(chain_fixture *self, const char *chain) {
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){7}, 30, 4, 3);
    *self = (chain_fixture){.slice_log = g_string_new(nullptr)};
    self->target = gs_simulated_target_open(machine, &self->fault);
    self->target->capabilities.step_cost = GS_COST_CALL;
    self->reference_machine =
        gs_mealy_translate(machine, self->target->alphabet->names, self->target->outputs, &self->fault);
    self->oracle = gs_oracle_create(self->target, &(gs_oracle_options){.chain = chain}, &self->fault);
    require(self->oracle);
    self->oracle->on_slice = log_slice;
    self->oracle->slice_context = self;
}

static void tear_down_fixture(chain_fixture *self) {
    gs_oracle_destroy(self->oracle);
    gs_mealy_destroy(self->reference_machine);
    gs_target_destroy(self->target);
    g_string_free(self->slice_log, TRUE);
    gs_word_free(&self->word);
}

static void the_corpus_is_drained_before_each_slice_of_a_later_oracle(void **state) {
    (void)state;
    enum { ENTRY_COUNT = 50, WORD_LENGTH = 400 };
    chain_fixture self;
    set_up_fixture(&self, "corpus,w,mutation");
    gs_random random = {1};
    gs_write_text("corpus/.keep", "");
    for (int i = 0; i < ENTRY_COUNT; i++) {
        gs_generate_random_word(&random, 4, WORD_LENGTH, &self.word);
        gs_word_save(self.target->alphabet, GS_ENCODING_FUZZ, self.word.at, WORD_LENGTH,
                     gs_format_string("corpus/%d", i), &self.fault);
    }
    assert_true(gs_oracle_add_corpus(self.oracle, "corpus", nullptr, &self.fault));
    while (!strchr(self.slice_log->str, 'w')) {
        assert_int_equal(self.oracle->stages.at[1].execution_cost, 0);
        assert_int_not_equal(gs_oracle_find(self.oracle, self.reference_machine, 1, &self.word, &self.fault),
                             GS_FAILED);
    }
    assert_int_equal(self.oracle->stages.at[0].test_count, ENTRY_COUNT);
    for (int i = 0; i < 20; i++)
        gs_oracle_find(self.oracle, self.reference_machine, 10000, &self.word, &self.fault);
    assert_true(g_regex_match_simple("^c+w(c+[wm])+c*$", self.slice_log->str, 0, 0));
    assert_non_null(strchr(self.slice_log->str, 'm'));
    tear_down_fixture(&self);
}

static void the_first_oracle_of_the_chain_gets_the_first_slice(void **state) {
    (void)state;
    static const char *const chains[] = {"w,random-walk", "random-walk,w"};
    for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
        chain_fixture self;
        set_up_fixture(&self, chains[i]);
        while (gs_oracle_find(self.oracle, self.reference_machine, 10000, &self.word, &self.fault) ==
               GS_NOTHING_YET)
            ;
        assert_int_equal(self.slice_log->str[0], chains[i][0]);
        assert_true(self.oracle->search.evidence.extra_state_count >= 1);
        assert_true(self.oracle->stages.at[0].test_count && self.oracle->stages.at[1].test_count);
        tear_down_fixture(&self);
    }
}

static void pass_complete_suite(chain_fixture *self) {
    gs_answer answer = GS_NOTHING_YET;
    while (answer == GS_NOTHING_YET)
        answer = gs_oracle_find(self->oracle, self->reference_machine, 10000, &self->word, &self->fault);
    assert_int_equal(answer, GS_FINISHED);
    assert_true(self->oracle->search.evidence.extra_state_count >= 1);
}

/* A counterexample clears the evidence too, so the first call has too small a budget to find one. */
static void expect_evidence_cleared_and_state_refuted(chain_fixture *self, gs_state wrong_state) {
    assert_false(gs_oracle_has_evidence_for(self->oracle, self->reference_machine));
    assert_int_equal(gs_oracle_find(self->oracle, self->reference_machine, 1, &self->word, &self->fault),
                     GS_NOTHING_YET);
    assert_int_equal(self->oracle->search.evidence.extra_state_count, -1);
    assert_int_equal(
        gs_oracle_find(self->oracle, self->reference_machine, 1 << 24, &self->word, &self->fault),
        GS_COUNTEREXAMPLE);
    assert_int_equal(
        gs_mealy_run_word(self->reference_machine, 0, self->word.at, self->word.count - 1, nullptr),
        wrong_state);
}

static void set_wrong_output(gs_mealy *machine, gs_state state) {
    gs_mealy_set(machine, state, 2, gs_mealy_get_edge(machine, state, 2).to, GS_NONE);
}

static void changing_the_hypothesis_clears_the_test_evidence(void **) {
    chain_fixture self;
    set_up_fixture(&self, "w");
    pass_complete_suite(&self);
    set_wrong_output(self.reference_machine, 9);
    expect_evidence_cleared_and_state_refuted(&self, 9);
    assert_true(gs_oracle_energy(self.oracle, 9) > 0);
    tear_down_fixture(&self);
}

/* Swapping the contents does what an allocator does when it reuses the address of a destroyed machine. */
static void another_machine_at_the_same_address_has_no_test_evidence(void **) {
    chain_fixture self;
    set_up_fixture(&self, "w");
    pass_complete_suite(&self);
    g_autoptr(gs_mealy) other_machine = gs_mealy_copy(self.reference_machine);
    set_wrong_output(other_machine, 9);
    other_machine->revision = self.reference_machine->revision;
    gs_mealy tested_contents = *self.reference_machine;
    *self.reference_machine = *other_machine;
    *other_machine = tested_contents;
    expect_evidence_cleared_and_state_refuted(&self, 9);
    tear_down_fixture(&self);
}

static void no_state_starves_under_the_default_schedule(void **state) {
    (void)state;
    enum { STATE_COUNT = 50 };
    gs_energy_table energies = {.schedule = gs_schedules, .population.mean_spent_steps = 1};
    gs_state states[STATE_COUNT];
    for (gs_state i = 0; i < STATE_COUNT; i++)
        gs_energy_table_get_statistics(&energies, states[i] = i)->reward = i == 7 ? 1000 : 0;
    for (int iteration = 0; iteration < 100 * STATE_COUNT; iteration++) {
        gs_energy_table_sort_states(&energies, states, STATE_COUNT);
        assert_true(iteration > 0 || states[0] == 7);
        gs_energy_table_get_statistics(&energies, states[0])->spent_steps += 10;
    }
    for (gs_state i = 0; i < STATE_COUNT; i++)
        assert_true(energies.states.at[i].spent_steps >= 500);
    gs_release(energies.states);
}

static void each_schedule_gives_more_energy_to_its_preferred_seed(void **state) {
    (void)state;
    const gs_population_statistics population = {
        .mean_spent_steps = 100, .mean_hit_count = 100, .max_depth = 20, .round = 10};
    const gs_seed_statistics baseline = {
        .spent_steps = 100, .selection_count = 5, .hit_count = 100, .depth = 10, .creation_round = 5};
    const struct {
        const char *names;
        gs_seed_statistics preferred;
    } cases[] = {
        {"yield exploit interesting rare", {100, 50, 5, 100, 10, 5}},
        {"fast coe lin quad rare", {100, 0, 5, 2, 10, 5}},
        {"explore longest interleave", {100, 0, 5, 100, 20, 5}},
        {"shortest interleave", {100, 0, 5, 100, 1, 5}},
        {"newest new-first age-linear age-quadratic age-exponential", {100, 0, 5, 100, 10, 10}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) names = g_strsplit(cases[i].names, " ", -1);
        for (char **name = names; *name; name++) {
            const gs_schedule *schedule = gs_schedule_find(*name, &(gs_fault){});
            require(schedule);
            assert_true(schedule->compute_energy(&cases[i].preferred, &population) >
                        schedule->compute_energy(&baseline, &population));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(the_corpus_is_drained_before_each_slice_of_a_later_oracle),
        cmocka_unit_test(the_first_oracle_of_the_chain_gets_the_first_slice),
        cmocka_unit_test(changing_the_hypothesis_clears_the_test_evidence),
        cmocka_unit_test(another_machine_at_the_same_address_has_no_test_evidence),
        cmocka_unit_test(no_state_starves_under_the_default_schedule),
        cmocka_unit_test(each_schedule_gives_more_energy_to_its_preferred_seed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
