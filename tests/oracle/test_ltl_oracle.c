/* Tests LTL properties in the learning loop. The target outputs "open" after 20 consecutive "knock"
 * inputs. */
#include "oracle/chain.h"
#include "oracle/ltl/ltl_oracle.h"
#include "tests/support/process.h"

enum { KNOCK, WAIT, REQUIRED_KNOCK_COUNT = 20 };

typedef struct door_fixture {
    int knock_count;
    gs_target *target;
    gs_learner *learner;
    gs_oracle *oracle;
    gs_ltl *ltl;
} door_fixture;

static void reset_door(void *context) {
    ((door_fixture *)context)->knock_count = 0;
}

static const char *step_door(void *context, gs_symbol input, bool *is_finding) {
    door_fixture *self = context;
    *is_finding = false;
    self->knock_count = input == KNOCK ? MIN(self->knock_count + 1, REQUIRED_KNOCK_COUNT) : 0;
    return self->knock_count == REQUIRED_KNOCK_COUNT ? "open" : "shut";
}

static void set_up_fixture(door_fixture *self, const char *formulas) {
    static const char *const inputs[] = {"knock", "wait", nullptr};
    gs_fault fault = {};
    gs_write_text("p.ltl", formulas);
    self->target = gs_target_custom(&(gs_custom_target){inputs, self, reset_door, step_door}, &fault);
    require(self->target);
    self->target->capabilities.step_cost = GS_COST_CALL;
    self->learner = gs_learner_create(self->target, "ttt", &fault);
    self->oracle = gs_oracle_create(self->target, &(gs_oracle_options){.chain = "w"}, &fault);
    self->ltl = gs_ltl_create(gs_properties_load("p.ltl", nullptr, GS_LTL_ALTERNATING,
                                                 self->target->alphabet->names, nullptr, &fault));
    require(self->learner && self->oracle && self->ltl);
    gs_ltl_attach_oracle(self->ltl, gs_oracle_append_stage(self->oracle, &gs_ltl_oracle));
}

static void tear_down_fixture(door_fixture *self) {
    gs_oracle_destroy(self->oracle);
    gs_ltl_destroy(self->ltl);
    gs_learner_destroy(self->learner);
    gs_target_destroy(self->target);
}

/* Runs only the LTL oracle, as the chain does when all other oracles are idle. */
static void run_ltl_oracle(door_fixture *self) {
    gs_search *search = &self->oracle->search;
    void *stage = gs_oracle_get_instance(self->oracle, &gs_ltl_oracle);
    gs_fault fault = {};
    gs_word counterexample = {};
    search->hypothesis = gs_learner_hypothesis(self->learner);
    while (!gs_ltl_oracle.is_satisfied(stage))
        if (gs_ltl_oracle.find_counterexample(stage, UINT64_MAX, &counterexample) == GS_COUNTEREXAMPLE) {
            assert_true(gs_learner_refine(self->learner, &counterexample, &fault));
            search->round++;
        }
    gs_word_free(&counterexample);
}

static json_t *check_final_model(door_fixture *self, bool is_exhaustive, gs_ltl_summary *summary) {
    return gs_ltl_check_final_model(self->ltl, gs_learner_hypothesis(self->learner), self->target, nullptr,
                                    is_exhaustive, summary);
}

static const json_t *get_result_field(const json_t *results, size_t index, const char *key) {
    return json_object_get(json_array_get(results, index), key);
}

static const char eventually_open_formula[] = "G !in(wait) -> F out(open)\n";

static void a_spurious_violation_refines_the_model(void **state) {
    (void)state;
    door_fixture self = {};
    set_up_fixture(&self, eventually_open_formula);
    assert_int_equal(gs_learner_hypothesis(self.learner)->state_count, 1);
    run_ltl_oracle(&self);
    assert_int_equal(gs_learner_hypothesis(self.learner)->state_count, REQUIRED_KNOCK_COUNT);
    for (int is_exhaustive = 0; is_exhaustive < 2; is_exhaustive++) {
        gs_ltl_summary summary;
        json_auto_t *results = check_final_model(&self, is_exhaustive, &summary);
        assert_true(json_is_true(get_result_field(results, 0, "holds")));
        assert_int_equal(json_is_true(get_result_field(results, 0, "proved")), is_exhaustive);
        assert_int_equal(json_array_size(get_result_field(results, 0, "proved_for_inputs")),
                         is_exhaustive ? 2 : 0);
        assert_true(summary.violated_count == 0 && !summary.is_model_refuted);
    }
    tear_down_fixture(&self);
}

static void the_chain_is_not_finished_before_a_violation_is_confirmed_once(void **state) {
    (void)state;
    door_fixture self = {};
    set_up_fixture(&self, "G F out(open)\n");
    gs_fault fault = {};
    gs_word counterexample = {};
    for (gs_answer answer = GS_NOTHING_YET; answer != GS_FINISHED;) {
        answer =
            gs_oracle_find(self.oracle, gs_learner_hypothesis(self.learner), 1000, &counterexample, &fault);
        assert_int_not_equal(answer, GS_FAILED);
        if (answer == GS_COUNTEREXAMPLE)
            assert_true(gs_learner_refine(self.learner, &counterexample, &fault));
    }
    uint64_t start_work_units = self.target->work_units;
    gs_ltl_summary summary;
    json_auto_t *results = check_final_model(&self, false, &summary);
    assert_int_equal(self.target->work_units, start_work_units);
    assert_int_equal(summary.violated_count, 1);
    assert_true(json_is_true(get_result_field(results, 0, "confirmed")));
    gs_word_free(&counterexample);
    tear_down_fixture(&self);
}

static void a_spurious_violation_of_the_final_model_is_not_confirmed(void **state) {
    (void)state;
    door_fixture self = {};
    set_up_fixture(&self, gs_format_string("G !out(ajar)\n%s", eventually_open_formula));
    gs_ltl_summary summary;
    json_auto_t *results = check_final_model(&self, true, &summary);
    assert_true(summary.violated_count == 0 && summary.is_model_refuted);
    assert_true(json_is_false(get_result_field(results, 0, "proved")));
    assert_true(json_is_false(get_result_field(results, 1, "holds")) &&
                json_is_false(get_result_field(results, 1, "confirmed")));
    tear_down_fixture(&self);
}

static void a_witness_is_discarded_when_the_refined_model_exits_its_loop(void **state) {
    (void)state;
    door_fixture self = {};
    set_up_fixture(&self, eventually_open_formula);
    self.target->capabilities.step_cost =
        GS_COST_EXTERNAL; /* limits unrolling to MAX_UNROLLED_STEPS_BLACK_BOX */
    run_ltl_oracle(&self);
    assert_in_range(self.ltl->witnesses[0].iteration_count, 2, REQUIRED_KNOCK_COUNT - 1);
    gs_fault fault = {};
    gs_symbol knock_word[REQUIRED_KNOCK_COUNT] = {KNOCK};
    assert_true(gs_learner_refine(self.learner, &(gs_word){knock_word, REQUIRED_KNOCK_COUNT, 0}, &fault));
    gs_ltl_summary summary;
    json_auto_t *results = check_final_model(&self, false, &summary);
    assert_true(json_is_true(get_result_field(results, 0, "holds")));
    tear_down_fixture(&self);
}

static void the_token_of_the_target_leaves_a_property_undecided(void **) {
    door_fixture self = {};
    set_up_fixture(&self, "G !out(ajar)\n");
    self.target->monitor.cancellation = &(gs_cancellation){.deadline_us = 1};
    gs_ltl_summary summary;
    json_auto_t *results = check_final_model(&self, true, &summary);
    assert_true(json_is_null(get_result_field(results, 0, "holds")));
    assert_int_equal(summary.undecided_count, 1);
    tear_down_fixture(&self);
}

static void without_a_target_nothing_is_proved_or_confirmed(void **) {
    door_fixture self = {};
    set_up_fixture(&self, "G !out(ajar)\nG F out(open)\n");
    gs_ltl_summary summary;
    json_auto_t *results = gs_ltl_check_final_model(self.ltl, gs_learner_hypothesis(self.learner), nullptr,
                                                    nullptr, false, &summary);
    assert_true(json_is_false(get_result_field(results, 0, "proved")));
    assert_true(json_is_false(get_result_field(results, 1, "confirmed")));
    assert_int_equal(summary.violated_count, 0);
    tear_down_fixture(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_spurious_violation_refines_the_model),
        gs_scratch_test(the_chain_is_not_finished_before_a_violation_is_confirmed_once),
        gs_scratch_test(a_spurious_violation_of_the_final_model_is_not_confirmed),
        gs_scratch_test(a_witness_is_discarded_when_the_refined_model_exits_its_loop),
        gs_scratch_test(the_token_of_the_target_leaves_a_property_undecided),
        gs_scratch_test(without_a_target_nothing_is_proved_or_confirmed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
