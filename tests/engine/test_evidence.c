/* The verdict as a function of the evidence, and the digest that ties evidence to its subject. */
#include "engine/evidence.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

static void the_verdict_follows_from_the_evidence(void **) {
    enum { DIGEST = 7 };
    static const struct {
        gs_evidence evidence;
        gs_verdict expected_verdict;
    } cases[] = {
        {{DIGEST, -1, false, 0}, GS_VERDICT_INCOMPLETE},
        {{DIGEST, 0, false, 0}, GS_VERDICT_INCOMPLETE},
        {{DIGEST, 1, false, 0}, GS_VERDICT_TESTED},
        {{DIGEST, 3, false, GS_ASSUMES_RARE_FAILURE}, GS_VERDICT_TESTED},
        {{DIGEST, -1, true, 0}, GS_VERDICT_EXHAUSTIVE},
        {{DIGEST, 1, true, GS_ASSUMES_RARE_FAILURE}, GS_VERDICT_TESTED},
        {{DIGEST, -1, true, GS_ASSUMES_RARE_FAILURE}, GS_VERDICT_INCOMPLETE},
        {{DIGEST + 2, 3, true, 0}, GS_VERDICT_INCOMPLETE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(gs_decide_verdict(cases[i].evidence, DIGEST), cases[i].expected_verdict);
    assert_int_equal(gs_decide_verdict((gs_evidence){0, 3, true, 0}, 0), GS_VERDICT_INCOMPLETE);
}

static void every_part_of_the_subject_changes_its_digest(void **) {
    g_autoptr(gs_mealy) model = gs_create_random_machine(&(gs_random){1}, 5, 2, 2);
    g_autoptr(gs_mealy) other_model = gs_create_random_machine(&(gs_random){2}, 5, 3, 2);
    const gs_subject subjects[] = {
        {model, model->input_names, "target", 1, "snapshot"},
        {other_model, model->input_names, "target", 1, "snapshot"},
        {model, other_model->input_names, "target", 1, "snapshot"},
        {model, model->input_names, "other", 1, "snapshot"},
        {model, model->input_names, "target", 1.5, "snapshot"},
        {model, model->input_names, "target", 1, "fork"},
        {model, model->input_names, "target", 1, nullptr},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(gs_compute_subject_digest(&subjects[i]),
                                 gs_compute_subject_digest(&subjects[j]));
}

static uint64_t compute_digest(const gs_mealy *model) {
    return gs_compute_subject_digest(&(gs_subject){.minimal_model = model, .inputs = model->input_names});
}

static void every_transition_changes_the_model_digest(void **) {
    g_autoptr(gs_mealy) model = gs_create_random_machine(&(gs_random){1}, 5, 2, 2);
    uint64_t digest = compute_digest(model);
    for (gs_state state = 0; state < model->state_count; state++) {
        for (gs_symbol input = 0; input < model->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(model, state, input);
            gs_mealy_set(model, state, input, edge.to, GS_NONE);
            assert_int_not_equal(compute_digest(model), digest);
            gs_mealy_set(model, state, input, (edge.to + 1) % model->state_count, edge.output);
            assert_int_not_equal(compute_digest(model), digest);
            gs_mealy_set(model, state, input, edge.to, edge.output);
        }
    }
    assert_int_equal(compute_digest(model), digest);
}

static void the_model_digest_is_independent_of_the_state_numbering(void **) {
    static const gs_state new_states[] = {0, 3, 4, 1, 2};
    g_autoptr(gs_mealy) model = gs_create_random_machine(&(gs_random){1}, G_N_ELEMENTS(new_states), 2, 2);
    g_autoptr(gs_mealy) renumbered_model = gs_mealy_copy(model);
    for (gs_state state = 0; state < model->state_count; state++) {
        for (gs_symbol input = 0; input < model->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(model, state, input);
            gs_mealy_set(renumbered_model, new_states[state], input, new_states[edge.to], edge.output);
        }
    }
    assert_int_equal(compute_digest(renumbered_model), compute_digest(model));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_follows_from_the_evidence),
        cmocka_unit_test(every_part_of_the_subject_changes_its_digest),
        cmocka_unit_test(every_transition_changes_the_model_digest),
        cmocka_unit_test(the_model_digest_is_independent_of_the_state_numbering),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
