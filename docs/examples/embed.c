/* Learns a turnstile that this program runs itself: first with a learner and an oracle, which also refutes a
 * hand-made model, and then with the engine, which gives a verdict and the findings. */
#include <greystate/greystate.h>

#include <stdio.h>

enum { COIN, PUSH };
static const char *const inputs[] = {"coin", "push", NULL};

static void reset(void *context) {
    *(int *)context = 0;
}

static const char *step(void *context, gs_symbol input, bool *finding) {
    int *credit = context;
    if (input == COIN) {
        *finding = ++*credit > 3;
        return *finding ? "jammed" : "clink";
    }
    if (*credit == 0)
        return "locked";
    --*credit;
    return "turns";
}

static bool learn(gs_target *target, gs_oracle *oracle, const char *path, gs_fault *fault) {
    gs_learner *learner = gs_learner_create(target, NULL, fault);
    gs_word counterexample = {0};
    gs_answer answer = learner ? GS_NOTHING_YET : GS_FAILED;
    while (answer != GS_FINISHED && answer != GS_FAILED) {
        answer = gs_oracle_find(oracle, gs_learner_hypothesis(learner), 10000, &counterexample, fault);
        if (answer == GS_COUNTEREXAMPLE && !gs_learner_refine(learner, &counterexample, fault))
            answer = GS_FAILED;
    }
    bool learned = answer == GS_FINISHED && gs_mealy_save(gs_learner_hypothesis(learner), path, fault);
    if (learned)
        printf("learned %u states\n", gs_mealy_states(gs_learner_hypothesis(learner)));
    gs_word_free(&counterexample);
    gs_learner_destroy(learner);
    return learned;
}

/* This is all that a learner of your own needs: membership queries, a machine, and gs_oracle_find. */
static bool refute_a_guess(gs_target *target, gs_oracle *oracle, gs_fault *fault) {
    gs_mealy *guess = gs_mealy_for(target);
    gs_state only = gs_mealy_add_state(guess);
    gs_answer answer = GS_NOTHING_YET;
    for (gs_symbol input = 0, output = 0; input < gs_target_inputs(target); input++)
        if (gs_target_query(target, &input, 1, &output, fault))
            gs_mealy_set(guess, only, input, only, output);
    gs_word word = {0};
    while (answer == GS_NOTHING_YET)
        answer = gs_oracle_find(oracle, guess, 10000, &word, fault);
    if (answer == GS_COUNTEREXAMPLE) {
        printf("one state is not enough:");
        for (size_t i = 0; i < word.count; i++)
            printf(" %s", gs_target_input_name(target, word.at[i]));
        printf("\n");
    }
    gs_word_free(&word);
    gs_mealy_destroy(guess);
    return answer != GS_FAILED;
}

static void print_findings(const gs_result *result) {
    for (size_t i = 0; i < gs_result_get_finding_count(result); i++) {
        gs_finding_info finding = gs_result_get_finding(result, i);
        printf("finding %s after", finding.label);
        for (size_t step_index = 0; step_index < finding.input_count; step_index++)
            printf(" %s", gs_result_get_finding_input(result, i, step_index));
        printf("\n");
    }
}

/* As `greystate test`. A regression test would run this on a later version of the target. */
static bool test_model(gs_target *target, const gs_mealy *model, gs_fault *fault) {
    gs_result *result = gs_test_model(target, model, &(gs_run_options){.oracle.horizon = 2}, fault);
    bool has_run = result && gs_result_get_stop_cause(result) != GS_STOPPED_BY_FAILURE;
    if (has_run && gs_result_get_verdict(result) == GS_VERDICT_DIFFERS)
        printf("the target differs after %zu inputs\n", gs_result_get_counterexample(result)->count);
    else if (has_run && gs_result_get_verdict(result) != GS_VERDICT_INCOMPLETE)
        printf("the target conforms to the model\n");
    gs_result_destroy(result);
    return has_run;
}

/* As `greystate learn`. A run that fails still has the findings so far. */
static bool run_engine(gs_target *target, gs_fault *fault) {
    gs_result *result = gs_learn_model(target, NULL, fault);
    if (!result)
        return false;
    print_findings(result);
    const gs_mealy *model = gs_result_get_model(result);
    if (gs_result_get_verdict(result) == GS_VERDICT_TESTED)
        printf("the model is exact, unless the target has more than %u states\n",
               gs_mealy_states(model) + (unsigned)gs_result_get_extra_states(result));
    bool has_run = gs_result_get_stop_cause(result) != GS_STOPPED_BY_FAILURE && model &&
                   test_model(target, model, fault);
    gs_result_destroy(result);
    return has_run;
}

int main(void) {
    int credit = 0;
    gs_fault fault = {0};
    gs_target *target = gs_target_custom(&(gs_custom_target){inputs, &credit, reset, step}, &fault);
    gs_oracle *oracle = target ? gs_oracle_create(target, NULL, &fault) : NULL;
    bool done =
        oracle && learn(target, oracle, "turnstile.dot", &fault) && refute_a_guess(target, oracle, &fault);
    gs_oracle_destroy(oracle);
    done = done && run_engine(target, &fault);
    if (!done)
        fprintf(stderr, "%s\n", fault.text);
    gs_target_destroy(target);
    return done ? 0 : 1;
}
