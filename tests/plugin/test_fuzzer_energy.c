/* The loop from the fuzzers' reports to their energies, on an unrolled counter and two single states. */
#include "plugin/fuzzer_energy.h"
#include "plugin/shared_model/paths.h"
#include "plugin/shared_model/state_statistics.h"
#include "tests/support/process.h"

/* States 0 and 1 are classes of their own, and the others are COUNTER_CLASS. */
enum { STATE_COUNT = 1000, COUNTER_CLASS = 2, CLASS_COUNT = 3 };

typedef struct fixture {
    gs_energy_table table;
    gs_access_tree access;
    gs_state_class state_classes[STATE_COUNT];
    gs_fuzzer_energy *energy;
    gs_state_statistics *shared;
    double shares[CLASS_COUNT]; /* of the total energy */
} fixture;

static void update_shares(fixture *self) {
    gs_fault fault = {};
    require(gs_fuzzer_energy_collect_statistics(self->energy, &self->table, &self->access, &fault));
    g_autofree double *energies = gs_fuzzer_energy_compute_energies(self->energy, self->state_classes);
    double total_energy = 0;
    for (gs_state state = 0; state < STATE_COUNT; state++)
        total_energy += energies[state];
    memset(self->shares, 0, sizeof self->shares);
    for (gs_state state = 0; state < STATE_COUNT; state++)
        self->shares[self->state_classes[state]] += energies[state] / total_energy;
}

static void set_up_fixture(fixture *self, const char *schedule_name) {
    *self = (fixture){.table.schedule = gs_schedule_find(schedule_name, &(gs_fault){}),
                      .energy = gs_fuzzer_energy_create(".")};
    for (gs_state state = 0; state < STATE_COUNT; state++) {
        gs_push(self->access.nodes, (gs_access_node){state - 1, 0, state});
        self->state_classes[state] = (gs_state_class)MIN(state, COUNTER_CLASS);
    }
    update_shares(self);
    self->shared = gs_state_statistics_map(GS_STATE_STATISTICS_FILE, false);
    assert_non_null(self->shared);
}

static void tear_down_fixture(fixture *self) {
    gs_state_statistics_unmap(self->shared);
    gs_fuzzer_energy_destroy(self->energy);
    gs_access_tree_free(&self->access);
    gs_energy_table_free(&self->table);
}

static void spend_steps(fixture *self, uint32_t steps_per_class) {
    for (gs_state state = 0; state < CLASS_COUNT; state++)
        self->shared->states[state].spent_steps += steps_per_class;
}

static void reports_reach_the_energy_table_once(void **) {
    fixture self;
    set_up_fixture(&self, nullptr);
    self.shared->states[7] = (gs_state_counters){
        .selection_count = 3, .spent_steps = 500, .hit_count = 9, .reward = GS_REWARD_UNIT / 2};
    update_shares(&self);
    update_shares(&self);
    const gs_seed_statistics *statistics = gs_energy_table_get_statistics(&self.table, 7);
    assert_int_equal(statistics->selection_count, 3);
    assert_int_equal(statistics->hit_count, 9);
    assert_float_equal(statistics->spent_steps, 500, 0);
    assert_float_equal(statistics->reward, 0.5, 0);
    tear_down_fixture(&self);
}

static void an_unrolled_counter_is_one_class_except_for_the_uniform_schedule(void **) {
    fixture self;
    set_up_fixture(&self, nullptr);
    assert_float_equal(self.shares[COUNTER_CLASS], 1 / (float)CLASS_COUNT, 1e-6);
    tear_down_fixture(&self);
    set_up_fixture(&self, "uniform");
    assert_float_equal(self.shares[COUNTER_CLASS], 1 - 2 / (float)STATE_COUNT, 1e-6);
    tear_down_fixture(&self);
}

static void a_class_without_executions_comes_first_and_none_starves(void **) {
    fixture self;
    set_up_fixture(&self, nullptr);
    self.shared->states[0].spent_steps = 1000;
    self.shared->states[500].spent_steps = 1000;
    update_shares(&self);
    assert_true(self.shares[1] > 0.9);
    assert_true(self.shares[0] > 0.01);
    assert_float_equal(self.shares[0], self.shares[COUNTER_CLASS], 1e-6);
    tear_down_fixture(&self);
}

static void a_discovery_is_worth_the_search_before_it_until_that_is_repaid(void **) {
    fixture self;
    set_up_fixture(&self, nullptr);
    spend_steps(&self, 100);
    self.shared->states[0].reward = GS_REWARD_UNIT;
    update_shares(&self);
    spend_steps(&self, 100000);
    gs_push(self.table.new_behavior_states, 1);
    update_shares(&self);
    assert_true(self.shares[1] > 10 * self.shares[0]);
    self.shared->states[1].spent_steps = 900000;
    update_shares(&self);
    assert_true(self.shares[1] < self.shares[0]);
    tear_down_fixture(&self);
}

static void the_schedules_of_afl_see_the_hits_of_a_class(void **) {
    fixture self;
    set_up_fixture(&self, "rare");
    assert_float_equal(self.shares[0], self.shares[1], 1e-6);
    self.shared->states[0].hit_count = 10000;
    update_shares(&self);
    assert_true(self.shares[1] > 2 * self.shares[0]);
    tear_down_fixture(&self);
}

static void a_write_error_names_its_remedy(void **) {
    gs_fuzzer_energy *energy = gs_fuzzer_energy_create("run");
    g_autofree char *path = g_build_filename("run", GS_STATE_STATISTICS_FILE, nullptr);
    assert_int_equal(g_mkdir_with_parents(path, 0700), 0);
    gs_fault fault = {};
    assert_false(
        gs_fuzzer_energy_collect_statistics(energy, &(gs_energy_table){}, &(gs_access_tree){}, &fault));
    assert_contains(fault.text, "Name a file, not a directory.");
    gs_fuzzer_energy_destroy(energy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(reports_reach_the_energy_table_once),
        gs_scratch_test(an_unrolled_counter_is_one_class_except_for_the_uniform_schedule),
        gs_scratch_test(a_class_without_executions_comes_first_and_none_starves),
        gs_scratch_test(a_discovery_is_worth_the_search_before_it_until_that_is_repaid),
        gs_scratch_test(the_schedules_of_afl_see_the_hits_of_a_class),
        gs_scratch_test(a_write_error_names_its_remedy),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
