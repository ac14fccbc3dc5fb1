/* What the engine does about a target that has stopped by itself. Two outputs for one word have three
 * possible causes, tried in this order: a timeout that we shortened, a reset that leaves state behind, and a
 * target that is not deterministic. None is discarded without one of these diagnoses. */
#include "engine/state.h"

#include "model/minimize.h"

#include "targets/wrappers/cache.h"
#include "targets/wrappers/nondeterminism.h"

#include <assert.h>

enum {
    /* Each restart lengthens the shortened timeout tenfold if it was the cause, so a few decide that. */
    MAX_SPECULATIVE_RESTARTS = 3,
    FRESH_RUN_COUNT = 32,
    MAX_SHORTENED_RESTARTS = 16, /* after which timeouts are no longer shortened */
};

static bool is_unverified_timeout(const gs_engine *engine, uint32_t node, gs_word *word) {
    const gs_target *target = engine->target;
    if (target->tree->nodes.at[node].output !=
        (gs_names_find(target->outputs, GS_HANG_LABEL) | GS_TERMINAL_FLAG))
        return false;
    word->count = 0;
    gs_tree_append_word(target->tree, node, word);
    return gs_map_get(&engine->verified_timeouts, gs_word_hash(word->at, word->count)) == GS_ABSENT;
}

/* If the cache has a timeout on the word's path that has not had the full timeout, others are as doubtful. So
 * all of those are removed. */
static bool remove_cached_timeouts(gs_engine *engine, const gs_word *word) {
    gs_tree *tree = engine->target->tree;
    uint32_t last_node = 0;
    for (size_t i = 0; i < word->count && gs_tree_get_child(tree, last_node, word->at[i]) != GS_ABSENT; i++)
        last_node = gs_tree_get_child(tree, last_node, word->at[i]);
    gs_word scratch = {}, doubtful_nodes = {};
    bool is_doubtful = last_node && is_unverified_timeout(engine, last_node, &scratch);
    gs_cache_expose_inner_backend(engine->target);
    for (uint32_t node = 1; is_doubtful && node < tree->nodes.count; node++)
        if (is_unverified_timeout(engine, node, &scratch))
            gs_push(doubtful_nodes, node);
    if (is_doubtful)
        gs_tree_remove_subtrees(tree, doubtful_nodes.at, doubtful_nodes.count, nullptr);
    gs_word_free(&doubtful_nodes);
    gs_word_free(&scratch);
    return is_doubtful;
}

/* Runs the inconsistent word with the full timeout, which teaches the back end how slow a step can be.
 * Returns false if a shortened timeout cannot be the cause. */
static bool correct_timeout(gs_engine *engine) {
    gs_target *target = engine->target;
    if (!target->capabilities.can_shorten_timeouts || !gs_target_has_timed_out(target))
        return false;
    gs_word word = {}, outputs = {};
    gs_word_assign(&word, target->inconsistent_word.at, target->inconsistent_word.count);
    bool is_refuted = (target->tree && remove_cached_timeouts(engine, &word)) || engine->is_timeout_refuted;
    bool is_possible = is_refuted || engine->timeout_restart_count < MAX_SPECULATIVE_RESTARTS;
    engine->is_timeout_refuted = false;
    if (is_possible && (target->tree || !target->use_full_timeout)) {
        target->stop_reason = GS_RUNNING;
        target->use_full_timeout = true;
        if (gs_engine_run_word(engine, target, target->alphabet, &word, &outputs) &&
            gs_is_timeout(target->last_step.status))
            gs_map_put(&engine->verified_timeouts, gs_word_hash(word.at, word.count), 0);
        target->use_full_timeout = ++engine->timeout_restart_count >= MAX_SHORTENED_RESTARTS;
        if (gs_word_is_in_range(&word, gs_target_inputs(target)))
            gs_journal_append_word(engine->journal, GS_JOURNAL_COUNTEREXAMPLE, &word);
    }
    gs_word_free(&word);
    gs_word_free(&outputs);
    return target->stop_reason != GS_STOP_INCONSISTENT;
}

/* Does the word give the same outputs in several new processes? */
static bool is_deterministic_afresh(gs_engine *engine, const gs_word *word) {
    gs_target *instance = gs_engine_get_instance(engine, GS_VARIANT_FAST);
    gs_word first_outputs = {}, outputs = {};
    bool is_deterministic =
        instance && gs_engine_run_word(engine, instance, engine->target->alphabet, word, &first_outputs);
    for (int i = 1; i < FRESH_RUN_COUNT && is_deterministic; i++)
        is_deterministic = gs_engine_run_word(engine, instance, engine->target->alphabet, word, &outputs) &&
                           gs_word_is_equal(&outputs, &first_outputs);
    gs_word_free(&first_outputs);
    gs_word_free(&outputs);
    return is_deterministic;
}

/* The repair has found the target random or changed. The cause may yet be the way in which we run it. */
static void review_failed_repair(gs_engine *engine) {
    gs_target *target = engine->target;
    if (gs_engine_has_unchecked_reset(engine) &&
        is_deterministic_afresh(engine, &target->inconsistent_word)) {
        target->fault = (gs_fault){};
        target->stop_reason = GS_RUNNING;
        gs_engine_require_fresh_process(engine);
    } else if (engine->workers.pool && !engine->workers.pool->is_exploring &&
               !engine->config->identity.manifest) {
        gs_fault repair_fault = target->fault;
        target->fault = (gs_fault){};
        gs_target_set_error(target,
                            "%s\n  The %u jobs may have disturbed each other, if they share a server's data, "
                            "a file or an account.\n"
                            "  Their responses are not kept. Try:  --resume --jobs 1",
                            repair_fault.text, engine->config->job_count);
        gs_journal_discard_cache(engine->journal);
    }
}

static void resolve_inconsistency(gs_engine *engine) {
    gs_target *target = engine->target;
    if (correct_timeout(engine))
        return;
    if (target->capabilities.can_restore) {
        g_autofree char *word = gs_alphabet_quote_word(target->alphabet, target->inconsistent_word.at,
                                                       MIN(target->inconsistent_word.count, 40));
        g_autofree char *reason = g_strdup_printf(
            "the target gave two different outputs from one snapshot, after  %s\n"
            "  Likely cause: a write out of bounds, which `greystate build --sanitize` finds.",
            word);
        gs_target_require_fresh_process(target, reason);
        return;
    }
    bool used_full_timeout = target->use_full_timeout;
    target->use_full_timeout = true;
    if (!gs_nondeterminism_repair_target(target, &(gs_fault){}) && target->stop_reason == GS_STOP_FAILED)
        review_failed_repair(engine);
    target->use_full_timeout = used_full_timeout;
}

/* The model so far stands in until the new learner has replayed the journal. */
static void restart_search(gs_engine *engine) {
    const gs_mealy *model = gs_engine_get_model(engine);
    if (model && engine->search.learner && !gs_engine_is_behind_saved_model(engine)) {
        gs_mealy_destroy(engine->saved.machine);
        engine->saved.machine = gs_mealy_minimize(model);
    }
    gs_engine_share_interesting_inputs(engine);
    gs_engine_commit_journal(engine);
    gs_engine_destroy_search(engine);
    gs_engine_create_search(engine);
    if (engine->search.oracle && engine->config->partial_specification)
        gs_partial_specification_adapt_chain(engine->config->partial_specification, engine->search.oracle);
}

void gs_engine_recover(gs_engine *engine) {
    gs_target *target = engine->target;
    assert(gs_target_is_stopped(target));
    engine->evidence = engine->saved.evidence = (gs_evidence){};
    engine->saved.is_exact = false;
    if (target->stop_reason == GS_STOP_INCONSISTENT)
        resolve_inconsistency(engine);
    if (target->stop_reason == GS_RUNNING) {
        restart_search(engine);
    } else if (target->stop_reason != GS_STOP_REQUESTED) {
        gs_fault fault = {};
        gs_target_check_running(target, &fault);
        gs_engine_fail(engine, fault.text);
    }
}
