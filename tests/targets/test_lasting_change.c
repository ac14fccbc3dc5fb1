#include "targets/wrappers/history.h"
#include "targets/wrappers/voting.h"
#include "tests/targets/fault_injector.h"

enum { STATE_COUNT = 8, INPUT_COUNT = 3, OUTPUT_COUNT = 3, SEED_COUNT = 12 };

typedef enum change_kind { ALL_OUTPUTS, ONE_OUTPUT, ONE_SUCCESSOR, CHANGE_KIND_COUNT } change_kind;

typedef struct scenario {
    gs_mealy *machine, *changed_machine;
    fault_injector injector;
    bool use_cache;
} scenario;

static void clear_scenario(scenario *self) {
    gs_mealy_destroy(self->machine);
    gs_mealy_destroy(self->changed_machine);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scenario, clear_scenario)

static gs_mealy *create_changed_machine(gs_mealy *machine, change_kind kind, gs_random *random) {
    gs_symbol new_output = gs_names_intern(machine->output_names, "new");
    gs_mealy *changed = gs_mealy_copy(machine);
    for (size_t i = 0; i < changed->edges.count && kind == ALL_OUTPUTS; i++)
        changed->edges.at[i].output = new_output;
    while (gs_mealy_is_equivalent(machine, changed, nullptr)) {
        gs_edge *edge = &changed->edges.at[gs_random_draw_below(random, changed->edges.count)];
        if (kind == ONE_OUTPUT)
            edge->output = new_output;
        else
            edge->to = gs_random_draw_below(random, STATE_COUNT);
    }
    return changed;
}

/* Twelve consecutive seeds have every kind of change, with and without a cache and noise. */
static scenario create_scenario(uint64_t seed) {
    gs_random random = {seed};
    scenario self = {.machine = gs_create_random_machine(&random, STATE_COUNT, INPUT_COUNT, OUTPUT_COUNT),
                     .use_cache = seed % 2};
    self.changed_machine =
        create_changed_machine(self.machine, (change_kind)(seed / 4 % CHANGE_KIND_COUNT), &random);
    self.injector = (fault_injector){.mean_interval = seed / 2 % 2 ? 200 : 0, .random = random};
    return self;
}

static gs_target *open_scenario(const scenario *self) {
    return open_faulty_target(self->machine, self->injector, self->use_cache);
}

static void start_change(gs_target *target, const scenario *self, uint64_t delay_reset_count) {
    fault_injector *injector = get_injector(target);
    injector->changed_machine = self->changed_machine;
    injector->change_reset = injector->reset_count + 1 + delay_reset_count;
}

static bool is_model_of(gs_target *target, const gs_mealy *model, const gs_mealy *machine) {
    g_autoptr(gs_mealy) expected =
        gs_mealy_translate(machine, target->alphabet->names, target->outputs, &(gs_fault){});
    return gs_mealy_is_equivalent(model, expected, nullptr);
}

static void assert_change_is_diagnosed(const gs_target *target, const gs_fault *fault) {
    assert_contains(fault->text, "not deterministic: it keeps state");
    assert_contains(fault->text, "state that outlives a reset");
    assert_int_equal(target->stop_reason, GS_STOP_FAILED);
    json_auto_t *report = gs_nondeterminism_build_report(target);
    const json_t *change = json_object_get(report, "change");
    assert_string_not_equal(json_string_value(json_object_get(json_object_get(change, "before"), "output")),
                            json_string_value(json_object_get(json_object_get(change, "after"), "output")));
}

/* Returns true if the audit passes, after any repairs of noise. */
static bool audit_and_repair(gs_target *target, const gs_mealy *model, gs_fault *fault) {
    gs_word word = {};
    bool has_passed = false;
    while (!(has_passed = gs_nondeterminism_audit_hypothesis(target, model, &word)) &&
           gs_target_is_stopped(target) && gs_nondeterminism_repair_target(target, fault))
        continue;
    gs_word_free(&word);
    return has_passed;
}

/* A change may come before any observation that it contradicts, or after the last query. */
static void change_at_any_time_is_diagnosed_or_leaves_model_of_one_version(void **state) {
    (void)state;
    unsigned diagnosed_count = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        g_auto(scenario) self = create_scenario(seed);
        for (uint64_t delay_reset_count = 3 + seed; delay_reset_count < 2000; delay_reset_count *= 6) {
            g_autoptr(gs_target) target = open_scenario(&self);
            start_change(target, &self, delay_reset_count);
            gs_fault fault = {};
            g_autoptr(gs_mealy) model = learn_model(target, &fault);
            if (model)
                assert_true(is_model_of(target, model, self.machine) ||
                            is_model_of(target, model, self.changed_machine));
            else
                assert_change_is_diagnosed(target, &fault);
            diagnosed_count += !model;
        }
    }
    assert_in_range(diagnosed_count, 2 * SEED_COUNT, 4 * SEED_COUNT);
}

static void audit_fails_after_any_change(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        g_auto(scenario) self = create_scenario(seed);
        g_autoptr(gs_target) target = open_scenario(&self);
        gs_fault fault = {};
        g_autoptr(gs_mealy) model = learn_model(target, &fault);
        require(model);
        start_change(target, &self, 0);
        assert_false(audit_and_repair(target, model, &fault));
        assert_change_is_diagnosed(target, &fault);
    }
}

static void gradual_or_recurring_change_is_not_outvoted(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2 * SEED_COUNT; seed++) {
        g_auto(scenario) self = create_scenario(seed);
        g_autoptr(gs_target) target = open_scenario(&self);
        gs_fault fault = {};
        g_autoptr(gs_mealy) model = learn_model(target, &fault);
        require(model);
        fault_injector *injector = get_injector(target);
        if (seed < SEED_COUNT) {
            injector->ramp_reset_count = 20000;
        } else {
            injector->reset_count = 0;
            injector->restart_reset_count = 1000;
        }
        start_change(target, &self, 800);
        for (int i = 0; i < 1000 && !gs_fault_is_set(&fault); i++)
            audit_and_repair(target, model, &fault);
        assert_contains(fault.text, "not deterministic");
    }
}

static void first_execution_that_differs_is_diagnosed_also_under_voting(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        g_auto(scenario) self = create_scenario(seed % 4);
        g_autoptr(gs_target) target = open_scenario(&self);
        if (seed >= 4)
            gs_target_enable_voting(target);
        start_change(target, &self, 1);
        gs_fault fault = {};
        gs_target_query(target, &(gs_symbol){0}, 1, &(gs_symbol){}, &(gs_fault){});
        assert_null(learn_model(target, &fault));
        assert_change_is_diagnosed(target, &fault);
        assert_contains(fault.text, "(1 time)\n              then  new");
    }
}

static void resumed_run_diagnoses_change_quickly_and_keeps_its_cache(void **state) {
    (void)state;
    g_auto(scenario) self = create_scenario(1);
    g_autoptr(gs_target) first_target = open_scenario(&self);
    gs_fault fault = {};
    g_autoptr(gs_mealy) model = learn_model(first_target, &fault);
    g_autoptr(gs_target) target = open_scenario(&self);
    const gs_tree *saved_tree = first_target->tree;
    for (const gs_tree_node *node = saved_tree->nodes.at + 1; node <= &gs_last(saved_tree->nodes); node++)
        gs_tree_add_child(target->tree, node->parent, node->input, node->output);
    start_change(target, &self, 0);
    assert_null(learn_model(target, &fault));
    assert_change_is_diagnosed(target, &fault);
    assert_in_range(target->reset_count, 2, 30);
    assert_int_equal(target->tree->revision, 0);
    assert_int_equal(target->tree->nodes.count, saved_tree->nodes.count);

    get_injector(target)->changed_machine = nullptr;
    target->stop_reason = GS_RUNNING;
    assert_learns_exact_model(target, self.machine);
}

static void message_suggests_fresh_only_for_server_that_is_not_restarted(void **state) {
    (void)state;
    g_auto(scenario) self = create_scenario(1);
    for (int use_fresh_process = 0; use_fresh_process < 2; use_fresh_process++) {
        g_autoptr(gs_target) target = open_scenario(&self);
        gs_nondeterminism_watch_target(
            target, &(gs_target_spec){.server_command = "server", .use_fresh_process = use_fresh_process});
        start_change(target, &self, 20);
        gs_fault fault = {};
        assert_null(learn_model(target, &fault));
        assert_int_equal(strstr(fault.text, "--fresh") == nullptr, use_fresh_process);
    }
}

static void truncated_response_that_back_end_corrects_is_withdrawn(void **state) {
    (void)state;
    g_auto(scenario) self = create_scenario(1);
    gs_symbol full_output = gs_names_intern(self.machine->output_names, "new+second line");
    for (size_t i = 0; i < self.machine->edges.count; i++)
        self.machine->edges.at[i].output = full_output;
    g_autoptr(gs_target) target = open_scenario(&self);
    target->assumptions |= GS_ASSUMES_RESPONSE_END;
    start_change(target, &self, 0);
    gs_mealy_destroy(learn_model(target, &(gs_fault){}));
    get_injector(target)->changed_machine = nullptr;
    assert_learns_exact_model(target, self.machine);
}

static void cancellation_ends_every_phase_without_diagnosis(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        g_auto(scenario) self = create_scenario(seed);
        for (uint64_t reset = 1; reset < 3000; reset += 1 + reset / 2) {
            self.injector.cancellation_reset = reset;
            g_autoptr(gs_target) target = open_scenario(&self);
            gs_cancellation token = {.signal_count = &get_injector(target)->signal_count};
            target->monitor.cancellation = &token;
            if (seed < 2)
                start_change(target, &self, 1);
            gs_fault fault = {};
            gs_mealy_destroy(learn_model(target, &fault));
            if (!gs_is_cancelled(&token))
                continue;
            assert_int_equal(target->stop_reason, GS_STOP_REQUESTED);
            assert_in_range(target->reset_count, reset, reset + 1);
            const gs_history *history = gs_target_find_history(target);
            assert_null(history->change);
            g_autofree char *warning = gs_nondeterminism_format_warning(target);
            if (history->conflicts.count)
                assert_contains(warning, "a word gave two different outputs");
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(change_at_any_time_is_diagnosed_or_leaves_model_of_one_version),
        cmocka_unit_test(audit_fails_after_any_change),
        cmocka_unit_test(gradual_or_recurring_change_is_not_outvoted),
        cmocka_unit_test(first_execution_that_differs_is_diagnosed_also_under_voting),
        cmocka_unit_test(resumed_run_diagnoses_change_quickly_and_keeps_its_cache),
        cmocka_unit_test(message_suggests_fresh_only_for_server_that_is_not_restarted),
        cmocka_unit_test(truncated_response_that_back_end_corrects_is_withdrawn),
        cmocka_unit_test(cancellation_ends_every_phase_without_diagnosis),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
