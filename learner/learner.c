#include "learner/learner.h"

#include "targets/wrappers/cache.h"

#include <assert.h>

gs_learner *gs_learner_create_unstarted(gs_target *target, const gs_algorithm *algorithm,
                                        gs_analysis_strategy analysis) {
    if (algorithm->needs_tree && !target->tree)
        gs_target_push_cache(target);
    gs_learner *learner = g_malloc0(algorithm->instance_size);
    *learner = (gs_learner){
        .algorithm = algorithm, .target = target, .hypothesis = gs_mealy_for(target), .analysis = analysis};
    return learner;
}

static bool can_learn(const gs_learner *learner) {
    return !learner->is_aborted && !gs_target_is_stopped(learner->target);
}

/* The alphabet may grow again between two queries of `start`. */
void gs_learner_update_hypothesis(gs_learner *learner) {
    const gs_mealy *hypothesis = learner->hypothesis;
    while (can_learn(learner) &&
           (hypothesis->state_count == 0 || hypothesis->input_count < gs_target_inputs(learner->target))) {
        uint32_t input_count = gs_target_inputs(learner->target);
        learner->algorithm->start(learner);
        learner->is_aborted = gs_target_is_stopped(learner->target);
        assert(learner->is_aborted || (hypothesis->state_count && hypothesis->input_count >= input_count));
    }
}

gs_learner *gs_learner_create(gs_target *target, const char *algorithm_name, gs_fault *fault) {
    const gs_algorithm *selected_algorithm = gs_algorithm_find(algorithm_name, target, fault);
    if (!selected_algorithm)
        return nullptr;
    g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, selected_algorithm, GS_BINARY_SEARCH);
    gs_learner_update_hypothesis(learner);
    return gs_target_check_running(target, fault) ? g_steal_pointer(&learner) : nullptr;
}

const gs_mealy *gs_learner_hypothesis(const gs_learner *learner) {
    return learner->hypothesis;
}

/* Refines until the hypothesis has `outputs` for `word`. Each round adds a state, or stops the target. */
static void refine_until_consistent(gs_learner *learner, const gs_word *word, const gs_symbol *outputs) {
    const gs_mealy *hypothesis = learner->hypothesis;
    gs_word prefix = {.at = word->at};
    while (can_learn(learner) &&
           (prefix.count = gs_mealy_find_mismatch(hypothesis, word->at, outputs, word->count))) {
        uint32_t state_count = hypothesis->state_count;
        learner->algorithm->refine(learner, &prefix);
        if (hypothesis->state_count == state_count)
            gs_target_report_inconsistency(learner->target, prefix.at, prefix.count);
        learner->is_aborted = gs_target_is_stopped(learner->target);
    }
}

bool gs_learner_refine(gs_learner *learner, const gs_word *counterexample, gs_fault *fault) {
    /* Whoever uses the target between two queries may reuse the caller's buffer. */
    g_autofree gs_symbol *inputs = g_memdup2(counterexample->at, counterexample->count * sizeof *inputs);
    gs_word word = {.at = inputs, .count = counterexample->count};
    gs_learner_update_hypothesis(learner);
    if (!gs_target_check_running(learner->target, fault))
        return false;
    if (learner->is_aborted)
        return gs_fault_set(fault, "the target stopped during an earlier call: create a new learner");
    g_autofree gs_symbol *outputs = g_new0(gs_symbol, word.count + 1);
    if (!gs_target_query(learner->target, word.at, word.count, outputs, fault))
        return false;
    refine_until_consistent(learner, &word, outputs);
    return gs_target_check_running(learner->target, fault);
}

void gs_learner_destroy(gs_learner *learner) {
    if (!learner)
        return;
    learner->algorithm->clear(learner);
    gs_mealy_destroy(learner->hypothesis);
    gs_access_tree_free(&learner->access);
    g_free(learner);
}
