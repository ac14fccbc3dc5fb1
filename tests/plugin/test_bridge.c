/* Tests the bridge on a model that takes several time slices to publish. */
#include "model/mealy.h"
#include "plugin/bridge.h"
#include "plugin/shared_model/paths.h"
#include "plugin/shared_model/shared_model_file.h"
#include "tests/support/fuzzers.h"

enum { STATE_COUNT = 1 << 20, INPUT_COUNT = 8 };

typedef struct fixture {
    gs_target target;
    gs_oracle oracle;
    gs_mealy *machine;
    gs_bridge *bridge;
} fixture;

static void set_up_fixture(fixture *self) {
    gs_fault fault = {};
    self->target.alphabet = gs_alphabet_create();
    for (int input = 0; input < INPUT_COUNT; input++)
        require(gs_alphabet_declare_input(self->target.alphabet, gs_format_string("input_%d", input), nullptr,
                                          0, &fault));
    gs_names *outputs = gs_names_create_outputs();
    self->machine = gs_mealy_create(self->target.alphabet->names, outputs);
    gs_names_unref(outputs);
    for (gs_state state = 0; state < STATE_COUNT; state++)
        gs_mealy_add_state(self->machine);
    for (gs_state state = 0; state < STATE_COUNT; state++)
        gs_mealy_set(self->machine, state, 0, (state + 1) % STATE_COUNT, GS_NONE);
    self->oracle.search.target = &self->target;
    self->oracle.search.energies.schedule = gs_schedules;
    self->bridge = gs_bridge_create("run");
}

static void tear_down_fixture(fixture *self) {
    gs_bridge_destroy(self->bridge);
    gs_mealy_destroy(self->machine);
    gs_alphabet_destroy(self->target.alphabet);
    gs_energy_table_free(&self->oracle.search.energies);
}

static void notify_progress(fixture *self, bool is_final) {
    gs_fault fault = {};
    gs_engine_listener listener = gs_bridge_get_listener(self->bridge);
    require(
        listener.notify_progress(listener.context, &self->oracle, self->machine, nullptr, is_final, &fault));
}

static void published_model_is_unaffected_by_changes_between_slices(void **state) {
    (void)state;
    fixture self = {};
    set_up_fixture(&self);
    do {
        notify_progress(&self, false);
        gs_mealy_set(self.machine, STATE_COUNT - 1, 0, gs_mealy_add_state(self.machine), GS_NONE);
    } while (!gs_path_exists("run/" GS_LEARNED_MODEL_FILE));
    gs_fault fault = {};
    gs_shared_model model;
    require(gs_shared_model_open(&model, "run/" GS_LEARNED_MODEL_FILE, &fault));
    assert_int_equal(model.header.state_count, STATE_COUNT);
    assert_int_equal(gs_shared_model_get_edge(&model, STATE_COUNT - 1, 0).to, 0);
    gs_shared_model_close(&model);
    tear_down_fixture(&self);
}

static void final_call_cancels_the_publication(void **state) {
    (void)state;
    fixture self = {};
    set_up_fixture(&self);
    notify_progress(&self, false);
    notify_progress(&self, true);
    assert_int_equal(gs_count_files("run/" GS_LEARNED_MODEL_FILE "*"), 0);
    tear_down_fixture(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(published_model_is_unaffected_by_changes_between_slices),
        gs_scratch_test(final_call_cancels_the_publication),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
