#include "targets/wrappers/cache.h"
#include "targets/wrappers/history.h"
#include "targets/wrappers/voting.h"
#include "tests/targets/fault_injector.h"

static void model_is_exact_with_one_faulty_step_in_200(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 24; seed++) {
        gs_random random = {seed};
        g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 15, 4, 3);
        g_autoptr(gs_target) target = open_faulty_target(
            machine,
            (fault_injector){
                .kind = (injection_kind)(seed % RANDOM_OUTPUT), .mean_interval = 200, .random = random},
            seed / RANDOM_OUTPUT % 2);
        assert_learns_exact_model(target, machine);
        json_t *report = gs_nondeterminism_build_report(target);
        assert_true(json_is_false(json_object_get(report, "random")));
        assert_int_equal(json_array_size(json_object_get(report, "inputs")), 1);
        assert_in_range(json_array_size(json_object_get(report, "outputs")), 2, 5);
        json_decref(report);
    }
}

static void model_is_exact_with_single_crash_at_any_step(void **state) {
    (void)state;
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){1}, 6, 3, 2);
    for (uint64_t injection_step = 1; injection_step < 120; injection_step++) {
        g_autoptr(gs_target) target = open_faulty_target(
            machine, (fault_injector){.kind = SPURIOUS_CRASH, .injection_step = injection_step},
            injection_step % 4);
        assert_learns_exact_model(target, machine);
    }
}

static void single_wrong_output_is_outvoted_if_earlier_output_recurs(void **state) {
    (void)state;
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){1}, 6, 3, 2);
    for (int use_cache = 0; use_cache < 2; use_cache++) {
        g_autoptr(gs_target) target =
            open_faulty_target(machine, (fault_injector){.injection_step = 2}, use_cache);
        gs_symbol outputs[2];
        assert_true(gs_target_query(target, (gs_symbol[]){0}, 1, outputs, &(gs_fault){}));
        gs_cache_expose_inner_backend(target);
        assert_false(gs_target_query(target, (gs_symbol[]){0, 1}, 2, outputs, &(gs_fault){}));
        assert_learns_exact_model(target, machine);
        assert_non_null(gs_target_find_voting(target));
    }
}

static void audit_detects_state_caused_by_one_incorrect_cached_output(void **state) {
    (void)state;
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){1}, 1, 1, 1);
    g_autoptr(gs_target) target = open_faulty_target(machine, (fault_injector){.injection_step = 2}, true);
    gs_symbol outputs[2];
    gs_fault fault = {};
    assert_true(gs_target_query(target, (gs_symbol[]){0, 0}, 2, outputs, &fault));
    g_autoptr(gs_mealy) hypothesis = gs_mealy_for(target);
    gs_mealy_add_state(hypothesis);
    gs_mealy_add_state(hypothesis);
    gs_mealy_set(hypothesis, 0, 0, 1, outputs[0]);
    gs_mealy_set(hypothesis, 1, 0, 0, outputs[1]);

    gs_word word = {};
    assert_false(gs_nondeterminism_audit_hypothesis(target, hypothesis, &word));
    gs_word_free(&word);
    get_injector(target)->mean_interval = 200;
    assert_true(gs_nondeterminism_repair_target(target, &fault));
    assert_int_equal(target->tree->revision, 1);
    assert_int_equal(target->tree->nodes.count, 2);
    assert_true(gs_target_query(target, (gs_symbol[]){0, 0}, 2, outputs, &fault));
    assert_int_equal(outputs[1], outputs[0]);
}

static void deterministic_target_needs_no_voting_and_few_audit_queries(void **state) {
    (void)state;
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){2}, 40, 6, 3);
    g_autoptr(gs_target) target = open_faulty_target(machine, (fault_injector){}, true);
    g_autoptr(gs_mealy) model = learn_model(target, &(gs_fault){});
    uint64_t reset_count = target->reset_count;
    gs_word word = {};
    assert_true(gs_nondeterminism_audit_hypothesis(target, model, &word));
    gs_word_free(&word);
    assert_in_range(target->reset_count - reset_count, 40, reset_count / 10);
    assert_null(gs_nondeterminism_build_report(target));
}

static void random_target_fails_with_shortest_witness(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        gs_random random = {seed};
        g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 10, 4, 3);
        g_autoptr(gs_target) target = open_faulty_target(
            machine, (fault_injector){.kind = RANDOM_OUTPUT, .mean_interval = 2, .random = random}, seed % 2);
        gs_fault fault = {};
        assert_null(learn_model(target, &fault));
        assert_contains(fault.text, "not deterministic\n  after   i1\n  input   i2  gave");
        assert_contains(fault.text, "(none)  (");
        assert_contains(fault.text, "greystate run TARGET --repeat");
    }
}

static void voting_returns_majority_outputs_and_feedback_for_long_word(void **state) {
    (void)state;
    enum { WORD_LENGTH = 3000, CHUNK_LENGTH = 500 };
    gs_random random = {3};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 20, 4, 5);
    g_autoptr(gs_target) target =
        open_faulty_target(machine, (fault_injector){.mean_interval = 200, .random = random}, false);
    gs_target_enable_voting(target)->margin = 3;
    gs_output_histogram_add(&gs_target_find_history(target)->noise, GS_NONE);
    gs_word word = {};
    gs_generate_random_word(&random, 4, WORD_LENGTH, &word);
    static gs_symbol expected[WORD_LENGTH];
    gs_mealy_run_word(machine, 0, word.at, WORD_LENGTH, expected);
    gs_target_reset(target);
    for (size_t offset = 0; offset < WORD_LENGTH; offset += CHUNK_LENGTH) {
        assert_int_equal(gs_target_check_outputs(target, word.at + offset, CHUNK_LENGTH, expected + offset),
                         CHUNK_LENGTH);
        assert_int_equal(
            target->backend->ops->get_feedback(target->backend, CHUNK_LENGTH - 1).store_path_hash,
            expected[offset + CHUNK_LENGTH - 1]);
    }
    assert_false(gs_target_is_stopped(target));
    gs_word_free(&word);
}

static void cache_stores_no_output_for_transient_symbol(void **state) {
    (void)state;
    g_autoptr(gs_target) target =
        gs_target_open_spec(&(gs_target_spec){.exec_command = "cat", .input_list = "a"}, &(gs_fault){});
    require(target);
    gs_target_add_default_wrappers(target);
    static const char *const messages[] = {"one", "two"};
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
        gs_alphabet_clear_transients(target->alphabet);
        gs_target_reset(target);
        gs_symbol output =
            gs_target_step(target, gs_alphabet_intern_message(target->alphabet, 0, messages[i], 3));
        assert_string_equal(gs_target_output_name(target, output), messages[i]);
        assert_string_equal(gs_target_output_name(target, gs_target_step(target, 0)), "a");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(model_is_exact_with_one_faulty_step_in_200),
        cmocka_unit_test(model_is_exact_with_single_crash_at_any_step),
        cmocka_unit_test(single_wrong_output_is_outvoted_if_earlier_output_recurs),
        cmocka_unit_test(audit_detects_state_caused_by_one_incorrect_cached_output),
        cmocka_unit_test(deterministic_target_needs_no_voting_and_few_audit_queries),
        cmocka_unit_test(random_target_fails_with_shortest_witness),
        cmocka_unit_test(voting_returns_majority_outputs_and_feedback_for_long_word),
        cmocka_unit_test(cache_stores_no_output_for_transient_symbol),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
