/* Rechecks assumed timeouts with the full timeout. Verification does so for all that a verdict rests on. This
 * task does so for the model's transitions meanwhile, so that a run that never reaches a verdict still finds
 * what lies behind a slow step. */
#include "engine/state.h"

#include "targets/wrappers/cache.h"

static constexpr double WORK_UNITS_PER_SECOND = 2e6; /* of waiting; about what a fast target does meanwhile */
static constexpr uint64_t EXPENSIVE_TIMEOUT_WORK_UNITS = 64;
static constexpr double TIMEOUT_CHECK_WEIGHT = 0.125;

static bool is_verified(const gs_engine *engine, uint64_t key) {
    return gs_map_get(&engine->verified_timeouts, key) != GS_ABSENT;
}

/* Words that reach one concrete state share the check of its next step. Returns 0 if states have no hash. */
static uint64_t hash_next_step(gs_target *target, gs_symbol input) {
    if (!target->capabilities.can_hash_state || gs_target_is_halted(target) || gs_target_is_stopped(target))
        return 0;
    gs_checkpoint *checkpoint = gs_target_save_checkpoint(target, nullptr);
    uint64_t key = gs_hash_combine(gs_checkpoint_hash_state(checkpoint).low, input);
    gs_checkpoint_destroy(checkpoint);
    return key;
}

bool gs_engine_verify_timeout(gs_engine *engine, const gs_word *word) {
    uint64_t word_key = gs_word_hash(word->at, word->count);
    if (is_verified(engine, word_key))
        return true;
    gs_target *target = engine->target;
    g_autofree gs_symbol *outputs = g_new(gs_symbol, word->count);
    bool used_full_timeout = target->use_full_timeout;
    target->use_full_timeout = true;
    gs_cache_expose_inner_backend(target);
    gs_target_reset(target);
    gs_target_run_inputs(target, word->at, word->count - 1, outputs);
    uint64_t step_key = hash_next_step(target, gs_last(*word));
    bool is_timeout = step_key && is_verified(engine, step_key);
    if (!is_timeout) {
        gs_target_step(target, gs_last(*word));
        is_timeout = gs_is_timeout(target->last_step.status);
        gs_cache_verify_word(target);
        engine->extra_work += gs_target_is_expensive(target)
                                  ? EXPENSIVE_TIMEOUT_WORK_UNITS
                                  : (uint64_t)(target->timeout_s * WORK_UNITS_PER_SECOND);
    }
    target->use_full_timeout = used_full_timeout;
    if (!is_timeout)
        gs_target_report_inconsistency(target, word->at, word->count);
    if (gs_target_is_stopped(target)) {
        engine->is_timeout_refuted = target->stop_reason == GS_STOP_INCONSISTENT;
        return false;
    }
    gs_map_put(&engine->verified_timeouts, word_key, 0);
    if (step_key)
        gs_map_put(&engine->verified_timeouts, step_key, 0);
    return true;
}

static bool is_timeout_check_due(gs_engine *engine) {
    const gs_search_state *search = &engine->search;
    const gs_hypothesis_view *view = &search->oracle->search.view;
    return engine->target->capabilities.can_shorten_timeouts && gs_target_has_timed_out(engine->target) &&
           search->learner && view->machine && view->generation != search->timeout_view_generation;
}

/* Finds the shortest word to a timeout of the view that has not been rechecked. */
static bool find_assumed_timeout(const gs_engine *engine, gs_word *word) {
    const gs_hypothesis_view *view = &engine->search.oracle->search.view;
    gs_symbol timeout_output = gs_names_find(view->machine->output_names, GS_HANG_LABEL);
    for (size_t i = 0; i < view->access.bfs_order.count; i++) {
        gs_state state = view->access.bfs_order.at[i];
        for (gs_symbol input = 0; input < view->machine->input_count; input++) {
            if (gs_mealy_get_edge(view->machine, state, input).output != timeout_output)
                continue;
            word->count = 0;
            gs_access_tree_append_sequence(&view->access, state, word);
            gs_push(*word, input);
            if (gs_map_get(&engine->search.sampled_timeouts, gs_word_hash(word->at, word->count)) ==
                GS_ABSENT)
                return true;
        }
    }
    return false;
}

static void run_timeout_check(gs_engine *engine) {
    gs_search_state *search = &engine->search;
    gs_word word = {}, outputs = {};
    if (!find_assumed_timeout(engine, &word)) {
        search->timeout_view_generation = search->oracle->search.view.generation;
    } else {
        gs_map_put(&search->sampled_timeouts, gs_word_hash(word.at, word.count), 0);
        /* The hypothesis may simply be wrong about the word, which is for the oracles to find. */
        if (gs_engine_run_word(engine, engine->target, engine->target->alphabet, &word, &outputs) &&
            engine->target->last_step.status == GS_STEP_ASSUMED_TIMEOUT && gs_last(outputs) != GS_HALTED)
            gs_engine_verify_timeout(engine, &word);
    }
    gs_word_free(&word);
    gs_word_free(&outputs);
}

static double get_timeout_check_weight(const gs_engine *) {
    return TIMEOUT_CHECK_WEIGHT;
}

const gs_task gs_timeout_check_task = {
    .is_due = is_timeout_check_due, .run = run_timeout_check, .get_weight = get_timeout_check_weight};
