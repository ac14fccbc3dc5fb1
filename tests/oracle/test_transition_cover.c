#include "model/compare.h"
#include "model/minimize.h"
#include "oracle/transition_cover.h"
#include "targets/backends/simulated_backend.h"
#include "targets/spec.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

/* Sets *model to the minimal model of the returned target. */
static gs_target *open_random_target(gs_mealy **model) {
    gs_fault fault = {};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){1}, 20, 2, 3);
    gs_target *target = gs_simulated_target_open(machine, &fault);
    require(target);
    g_autoptr(gs_mealy) translated =
        gs_mealy_translate(machine, target->alphabet->names, target->outputs, &fault);
    *model = gs_mealy_minimize(translated);
    return target;
}

static void verification_ends_at_the_first_wrong_state(void **) {
    g_autoptr(gs_mealy) model = nullptr;
    g_autoptr(gs_target) target = open_random_target(&model);
    target->capabilities.step_cost = GS_COST_CALL;
    assert_int_equal(gs_count_verified_states(target, model), model->state_count);
    gs_mealy_set(model, 7, 1, gs_mealy_get_edge(model, 7, 1).to, GS_NONE);
    assert_int_equal(gs_count_verified_states(target, model), 7);
    target->stop_reason = GS_STOP_REQUESTED;
    assert_int_equal(gs_count_verified_states(target, model), 0);
}

static void expensive_target_is_verified_from_its_cache_only(void **) {
    g_autoptr(gs_mealy) model = nullptr;
    g_autoptr(gs_target) target = open_random_target(&model);
    target->capabilities.step_cost = GS_COST_EXTERNAL;
    gs_target_add_default_wrappers(target);
    for (gs_symbol input = 0; input < model->input_count; input++) {
        assert_int_equal(gs_count_verified_states(target, model), 0);
        gs_target_reset(target);
        gs_target_step(target, input);
    }
    assert_int_equal(gs_count_verified_states(target, model), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verification_ends_at_the_first_wrong_state),
        cmocka_unit_test(expensive_target_is_verified_from_its_cache_only),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
