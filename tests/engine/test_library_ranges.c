/* The calls of greystate.h on states and symbols that are out of range. */
#include "tests/support/process.h"

#include <greystate/greystate.h>

static constexpr uint32_t invalid_indexes[] = {50'000'000, 1U << 31, UINT32_MAX};

/* Alternates between two outputs on its only input. */
typedef struct toggle {
    const char *outputs[2];
    unsigned value;
} toggle;

static void reset_toggle(void *context) {
    ((toggle *)context)->value = 0;
}

static const char *step_toggle(void *context, gs_symbol, bool *) {
    toggle *self = context;
    return self->outputs[self->value++ % 2];
}

static gs_target *open_toggle(toggle *self) {
    static const char *const inputs[] = {"a", nullptr};
    gs_target *target =
        gs_target_custom(&(gs_custom_target){inputs, self, reset_toggle, step_toggle}, &(gs_fault){});
    require(target);
    return target;
}

static gs_answer find_counterexample(gs_oracle *oracle, const gs_mealy *machine, gs_fault *fault) {
    gs_word word = {};
    gs_answer answer = GS_NOTHING_YET;
    while (answer == GS_NOTHING_YET)
        answer = gs_oracle_find(oracle, machine, 1000, &word, fault);
    gs_word_free(&word);
    return answer;
}

static void expect_refusal(gs_target *target, const gs_mealy *machine, const char *message) {
    gs_fault faults[3] = {};
    assert_false(gs_mealy_save(machine, "model.dot", &faults[0]));
    assert_false(gs_path_exists("model.dot"));
    assert_null(gs_test_model(target, machine, nullptr, &faults[1]));
    gs_oracle *oracle = gs_oracle_create(target, nullptr, &faults[2]);
    assert_int_equal(find_counterexample(oracle, machine, &faults[2]), GS_FAILED);
    gs_oracle_destroy(oracle);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        assert_contains(faults[i].text, message);
}

static void each_argument_of_a_transition_is_checked(void **) {
    static const char *const prefixes[] = {"with state", "and input", "leads to state", "has output"};
    gs_target *target = open_toggle(&(toggle){{"x", "y"}, 0});
    for (size_t argument_index = 0; argument_index < G_N_ELEMENTS(prefixes); argument_index++) {
        for (size_t i = 0; i <= G_N_ELEMENTS(invalid_indexes); i++) {
            uint32_t arguments[4] = {}, first_invalid_index = argument_index == 3 ? 2 : 1;
            arguments[argument_index] = i ? invalid_indexes[i - 1] : first_invalid_index;
            gs_mealy *machine = gs_mealy_for(target);
            expect_refusal(target, machine, "no states");
            gs_mealy_add_state(machine);
            gs_mealy_set(machine, arguments[0], arguments[1], arguments[2], arguments[3]);
            expect_refusal(target, machine,
                           gs_format_string("%s %u", prefixes[argument_index], arguments[argument_index]));
            gs_mealy_destroy(machine);
        }
    }
    gs_target_destroy(target);
}

static void a_successor_may_be_added_later_and_a_transition_may_be_corrected(void **) {
    gs_target *target = open_toggle(&(toggle){{"x", "y"}, 0});
    gs_fault fault = {};
    gs_symbol outputs[2];
    assert_true(gs_target_query(target, (gs_symbol[]){0, 0}, 2, outputs, &fault));
    gs_mealy *machine = gs_mealy_for(target);
    gs_mealy_set(machine, gs_mealy_add_state(machine), 0, 1, outputs[0]);
    gs_mealy_set(machine, gs_mealy_add_state(machine), 0, 2, outputs[1]);
    expect_refusal(target, machine, "leads to state 2");
    gs_mealy_set(machine, 1, 0, 0, outputs[1]);
    gs_oracle *oracle = gs_oracle_create(target, nullptr, &fault);
    assert_int_equal(find_counterexample(oracle, machine, &fault), GS_FINISHED);
    assert_true(gs_oracle_energy(oracle, 1) > 0);
    gs_mealy_destroy(machine);

    machine = gs_mealy_for(target);
    gs_mealy_add_state(machine);
    assert_int_equal(find_counterexample(oracle, machine, &fault), GS_COUNTEREXAMPLE);
    assert_true(gs_oracle_energy(oracle, 1) == 0);
    gs_mealy_destroy(machine);
    gs_oracle_destroy(oracle);
    gs_target_destroy(target);
}

static void an_index_out_of_range_has_no_name_successor_or_output(void **) {
    gs_target *target = open_toggle(&(toggle){{"x", "y"}, 0});
    gs_learner *learner = gs_learner_create(target, nullptr, &(gs_fault){});
    const gs_mealy *hypothesis = gs_learner_hypothesis(learner);
    for (size_t i = 0; i < G_N_ELEMENTS(invalid_indexes); i++) {
        gs_symbol index = invalid_indexes[i], output = 0;
        assert_null(gs_target_input_name(target, index));
        assert_null(gs_target_output_name(target, index));
        assert_int_equal(gs_mealy_step(hypothesis, index, 0, nullptr), GS_OUT_OF_RANGE);
        assert_int_equal(gs_mealy_step(hypothesis, 0, index, &output), GS_OUT_OF_RANGE);
        assert_int_equal(output, GS_OUT_OF_RANGE);
        gs_fault query_fault = {}, refine_fault = {};
        assert_false(gs_target_query(target, &index, 1, &output, &query_fault));
        assert_false(gs_learner_refine(learner, &(gs_word){.at = &index, .count = 1}, &refine_fault));
        assert_contains(query_fault.text, gs_format_string("no input number %u", index));
        assert_string_equal(refine_fault.text, query_fault.text);
    }
    assert_true(gs_learner_refine(learner, &(gs_word){.at = (gs_symbol[]){0, 0}, .count = 2}, &(gs_fault){}));
    assert_int_equal(gs_mealy_states(hypothesis), 2);
    gs_learner_destroy(learner);
    gs_target_destroy(target);
}

static void a_custom_output_cannot_be_the_reserved_one_of_the_sink(void **) {
    gs_target *target = open_toggle(&(toggle){{"(halted)", "y"}, 0});
    gs_result *result = gs_learn_model(target, nullptr, &(gs_fault){});
    gs_symbol output = 0;
    assert_int_equal(gs_mealy_step(gs_result_get_model(result), 0, 0, &output), 1);
    assert_string_equal(gs_target_output_name(target, output), "\\(halted)");
    gs_result_destroy(result);
    gs_target_destroy(target);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(each_argument_of_a_transition_is_checked),
        gs_scratch_test(a_successor_may_be_added_later_and_a_transition_may_be_corrected),
        gs_scratch_test(an_index_out_of_range_has_no_name_successor_or_output),
        cmocka_unit_test(a_custom_output_cannot_be_the_reserved_one_of_the_sink),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
