/* The task that improves the model: the chain looks for a counterexample, and the learner refines the
 * hypothesis with it. When a specification is tested there is no learner, and a counterexample ends the run.
 */
#include "engine/state.h"

#include "model/compare.h"
#include "targets/wrappers/cache.h"

enum {
    SEARCH_BUDGET = 1 << 14, /* work units of one call of the chain */
    EXPENSIVE_SEARCH_BUDGET = 64,
    IDLE_INTERVAL_US = 5000, /* between calls of a chain that has nothing to do */
    /* States by which the exact machine must exceed the hypothesis before it replaces the learner. */
    OVERTAKING_STATE_COUNT = 1000,
    MISMATCH_REPEAT_COUNT = 3,
    /* Seconds without progress that a fuzzer gets before the run may stop. */
    FUZZER_STALL_TIMEOUT_S = 5,
    LONE_FUZZER_STALL_TIMEOUT_S = 15, /* if the chain has no explorer */
};

static uint64_t get_quantum(const gs_target *target) {
    return gs_target_is_expensive(target) && !target->capabilities.is_simulated ? EXPENSIVE_SEARCH_BUDGET
                                                                                : GS_QUANTUM;
}

static void yield_between_queries(void *context) {
    gs_engine *engine = context;
    gs_scheduler_yield(engine->scheduler);
    engine->target->next_yield_work_units = engine->target->work_units + get_quantum(engine->target);
}

/* Brings the hypothesis up to date with the alphabet, and with `word` unless that is NULL. Returns true if
 * the hypothesis changed. */
static bool run_learner(gs_engine *engine, const gs_word *word) {
    gs_search_state *search = &engine->search;
    uint64_t revision = search->learner->hypothesis->revision;
    search->is_refining = true;
    engine->target->yield = yield_between_queries;
    if (word)
        gs_learner_refine(search->learner, word, &(gs_fault){});
    else
        gs_learner_update_hypothesis(search->learner);
    engine->target->yield = nullptr;
    search->is_refining = false;
    return revision != search->learner->hypothesis->revision;
}

/* A mismatch says something about a specification only if it recurs, past the cache and with the full
 * timeout. */
static void confirm_mismatch(gs_engine *engine, const gs_word *word) {
    gs_target *target = engine->target;
    g_autofree gs_symbol *expected = g_new(gs_symbol, word->count);
    gs_mealy_run_word(engine->search.fixed_model, 0, word->at, word->count, expected);
    bool used_full_timeout = target->use_full_timeout;
    target->use_full_timeout = true;
    gs_symbol actual = GS_ABSENT;
    size_t prefix_length = word->count - 1;
    for (int i = 0; i < MISMATCH_REPEAT_COUNT && !gs_target_is_stopped(target); i++) {
        gs_cache_expose_inner_backend(target);
        gs_target_reset(target);
        bool has_prefix_matched =
            gs_target_check_outputs(target, word->at, prefix_length, expected) == prefix_length;
        gs_symbol output = gs_target_step(target, gs_last(*word));
        gs_cache_verify_word(target);
        if (!has_prefix_matched || output == expected[prefix_length] || (i && output != actual))
            gs_target_report_inconsistency(target, word->at, word->count);
        actual = output;
        if (gs_is_timeout(target->last_step.status)) /* one full timeout is measurement enough */
            break;
    }
    target->use_full_timeout = used_full_timeout;
    bool is_timeout = gs_is_timeout(target->last_step.status);
    if (gs_target_is_stopped(target) || (!is_timeout && !gs_engine_confirm_mismatch_afresh(engine, word)))
        return;
    gs_word_assign(&engine->result->counterexample, word->at, word->count);
    engine->result->actual_output = actual;
    gs_engine_stop(engine, GS_STOPPED_BY_DIFFERENCE);
}

/* For a word that may refute the model. Returns true if it did. */
static bool submit_word(gs_engine *engine, const gs_word *word) {
    gs_search_state *search = &engine->search;
    bool is_counterexample = false;
    if (search->fixed_model) {
        gs_word counterexample = {};
        is_counterexample =
            gs_search_run_test(&search->oracle->search, word->at, word->count, &counterexample);
        if (is_counterexample && search->learner) /* the exact machine is wrong */
            gs_target_report_inconsistency(engine->target, word->at, word->count);
        else if (is_counterexample)
            confirm_mismatch(engine, &counterexample);
        gs_word_free(&counterexample);
    } else if ((is_counterexample = run_learner(engine, word))) {
        gs_oracle_record_counterexample(search->oracle, word);
    }
    if (is_counterexample)
        engine->evidence = (gs_evidence){};
    return is_counterexample;
}

static bool submit_new_word(gs_engine *engine, const gs_word *word) {
    if (!submit_word(engine, word))
        return false;
    gs_journal_append_word(engine->journal, GS_JOURNAL_COUNTEREXAMPLE, word);
    return true;
}

/* For a word on which the target has just differed from the model. */
static void handle_counterexample(gs_engine *engine, const gs_word *word) {
    engine->evidence = (gs_evidence){};
    gs_journal_append_word(engine->journal, GS_JOURNAL_COUNTEREXAMPLE, word);
    if (!engine->search.learner)
        confirm_mismatch(engine, word);
    else if (engine->search.fixed_model || !run_learner(engine, word))
        gs_target_report_inconsistency(engine->target, word->at, word->count);
}

/* Gives the learner one finding that the hypothesis lacks. Each word is given once. */
static bool submit_finding(gs_engine *engine) {
    gs_search_state *search = &engine->search;
    const gs_target *target = engine->target;
    gs_word word = {};
    bool is_submitted = false;
    for (size_t i = 0; i < target->findings.count && !search->fixed_model && !is_submitted; i++) {
        gs_resize(search->submitted_lengths, target->findings.count);
        const gs_finding *finding = &target->findings.at[i];
        if (search->submitted_lengths.at[i] == finding->word.count ||
            !gs_word_is_in_range(&finding->word, gs_target_inputs(target)))
            continue;
        search->submitted_lengths.at[i] = (uint32_t)finding->word.count;
        gs_word_assign(&word, finding->word.at, finding->word.count);
        is_submitted = !gs_mealy_halts_with(search->learner->hypothesis, &word,
                                            gs_target_output_name(target, finding->label)) &&
                       submit_new_word(engine, &word);
    }
    gs_word_free(&word);
    return is_submitted;
}

static bool submit_worker_candidate(gs_engine *engine) {
    gs_worker_state *workers = &engine->workers;
    bool is_submitted = false;
    while (workers->pool && workers->pool->counterexample_candidates.count && !is_submitted) {
        gs_word candidate = gs_pop(workers->pool->counterexample_candidates);
        is_submitted = submit_new_word(engine, &candidate);
        gs_word_free(&candidate);
    }
    workers->counterexample_count += is_submitted;
    return is_submitted;
}

static void replay_journaled_word(gs_engine *engine) {
    gs_search_state *search = &engine->search;
    if (search->learner) {
        gs_word word = gs_pop(search->replayed_words);
        submit_word(engine, &word);
        gs_word_free(&word);
    } else {
        gs_words_free(&search->replayed_words); /* the chain finds a real mismatch again */
    }
    if (search->replayed_words.count || gs_target_is_stopped(engine->target))
        return;
    search->is_replaying = false;
    if (engine->config->time_limit_s > 0 && !engine->time_limit_us && !engine->stop_time_us)
        gs_engine_start_time_limit(engine);
}

static void update_model(gs_engine *engine) {
    gs_search_state *search = &engine->search;
    uint32_t input_count = gs_target_inputs(engine->target);
    if (!search->learner) {
        if (search->fixed_model->input_count < input_count)
            gs_engine_fail(engine, "the corpus has a message that behaves like none of the model's inputs\n"
                                   "  Learn the model again with this --corpus, or test without it.");
        return;
    }
    if (search->learner->hypothesis->input_count < input_count) {
        engine->evidence = (gs_evidence){};
        g_clear_pointer(&search->fixed_model, gs_mealy_destroy);
    }
    run_learner(engine, nullptr);
    const gs_mealy *exact = search->explorer ? gs_explorer_get_exact_machine(search->explorer) : nullptr;
    if (exact && !search->fixed_model &&
        exact->state_count > search->learner->hypothesis->state_count + OVERTAKING_STATE_COUNT)
        search->fixed_model = gs_mealy_copy(exact);
    if (exact && !engine->config->use_mpi)
        gs_engine_stop_workers(engine);
    else
        gs_engine_start_explorers(engine);
}

static bool equals_reference(gs_engine *engine) {
    const gs_mealy *model = gs_engine_get_model(engine), *reference = engine->reference;
    if (!reference || model->state_count < reference->state_count ||
        model->input_count != reference->input_count || model->revision == engine->search.compared_revision)
        return false;
    engine->search.compared_revision = model->revision;
    return gs_mealy_is_equivalent(model, reference, nullptr);
}

/* Every oracle is satisfied. Is there anything else to wait for? */
static bool may_stop(const gs_engine *engine, bool is_idle) {
    const gs_engine_config *config = engine->config;
    bool is_exhaustive = engine->search.oracle->search.evidence.is_exhaustive;
    if (config->is_sidecar || (engine->reference && !is_exhaustive && !is_idle) ||
        engine->findings.has_unread_crashes)
        return false;
    if (is_exhaustive &&
        !(config->fuzzer_corpus_directory && gs_manifest_has_messages(config->identity.manifest)))
        return true;
    if (config->time_limit_s > 0)
        return is_idle && config->specification;
    const gs_progress_state *progress = &engine->progress;
    gint64 stall_timeout_us =
        (gint64)(engine->search.explorer ? FUZZER_STALL_TIMEOUT_S : LONE_FUZZER_STALL_TIMEOUT_S) *
        G_USEC_PER_SEC;
    return !config->fuzzer_corpus_directory ||
           g_get_monotonic_time() - progress->last_progress_time_us >=
               MAX(stall_timeout_us, progress->last_progress_time_us - progress->start_time_us);
}

/* Returns true if the model stands, and nothing that it has passed is left to verify. */
static bool verify_results(gs_engine *engine, gs_word *counterexample) {
    if (submit_finding(engine) || submit_worker_candidate(engine) || gs_target_is_stopped(engine->target))
        return false;
    if (gs_engine_has_unverified_results(engine) && gs_engine_verify_model(engine, counterexample)) {
        gs_oracle_record_counterexample(engine->search.oracle, counterexample);
        handle_counterexample(engine, counterexample);
        return false;
    }
    return gs_engine_is_running(engine) && !gs_engine_has_unverified_results(engine);
}

static bool is_verification_urgent(const gs_engine *engine) {
    if (!engine->time_limit_us || !gs_engine_has_unverified_results(engine))
        return false;
    size_t timeout_count = engine->search.oracle->search.assumed_timeouts.count;
    return gs_engine_is_near_time_limit(engine, (double)timeout_count * engine->target->timeout_s);
}

static void search_counterexample(gs_engine *engine, gs_word *counterexample) {
    gs_search_state *search = &engine->search;
    gs_target *target = engine->target;
    uint64_t start_work = target->work_units;
    gs_answer answer =
        gs_oracle_find(search->oracle, gs_engine_get_model(engine),
                       gs_target_is_expensive(target) ? EXPENSIVE_SEARCH_BUDGET : SEARCH_BUDGET,
                       counterexample, &(gs_fault){});
    bool is_idle = target->work_units == start_work;
    if (answer == GS_COUNTEREXAMPLE) {
        handle_counterexample(engine, counterexample);
    } else if (answer == GS_FINISHED) {
        if (!verify_results(engine, counterexample))
            return;
        if (may_stop(engine, is_idle))
            gs_engine_stop(engine, gs_engine_get_verdict(engine) == GS_VERDICT_EXHAUSTIVE
                                       ? GS_STOPPED_BY_PROOF
                                       : GS_STOPPED_BY_CONVERGENCE);
        else if (is_idle)
            search->idle_until_us = g_get_monotonic_time() + IDLE_INTERVAL_US;
    } else if (answer == GS_NOTHING_YET && !submit_worker_candidate(engine) &&
               is_verification_urgent(engine)) {
        if (gs_oracle_drain_stages(search->oracle, counterexample))
            verify_results(engine, counterexample);
    }
}

/* A Moore machine or a DFA has an output before its first input. */
static bool has_wrong_initial_output(const gs_engine *engine) {
    const gs_mealy *model = engine->search.fixed_model;
    return engine->config->specification && model->kind != GS_MEALY && engine->target->kind != GS_MEALY &&
           model->initial_output != engine->target->initial_output;
}

static void run_round(gs_engine *engine, gs_word *counterexample) {
    if (engine->search.is_replaying) {
        replay_journaled_word(engine);
        return;
    }
    update_model(engine);
    if (!gs_engine_is_running(engine))
        return;
    /* A chain that the user chose is left to find its own counterexamples. */
    bool may_submit_finding =
        !engine->config->oracle_options.chain &&
        (gs_target_is_expensive(engine->target) || !engine->findings.has_shortening_work);
    if (has_wrong_initial_output(engine)) {
        engine->result->actual_output = engine->target->initial_output;
        gs_engine_stop(engine, GS_STOPPED_BY_DIFFERENCE);
    } else if (equals_reference(engine)) {
        gs_engine_stop(engine, GS_STOPPED_BY_REFERENCE);
    } else if (!may_submit_finding || !submit_finding(engine)) {
        search_counterexample(engine, counterexample);
    }
}

static bool is_model_task_due(gs_engine *engine) {
    if (engine->search.idle_until_us && g_get_monotonic_time() >= engine->search.idle_until_us)
        engine->search.idle_until_us = 0;
    return !engine->search.idle_until_us;
}

static void run_model_task(gs_engine *engine) {
    gs_target *target = engine->target;
    gs_word counterexample = {};
    uint64_t work_limit = target->next_yield_work_units = target->work_units + get_quantum(target);
    uint64_t earlier_work = 0;
    do {
        earlier_work = target->work_units;
        run_round(engine, &counterexample);
    } while (target->work_units > earlier_work && target->work_units < work_limit && !engine->stop_time_us &&
             !gs_target_is_stopped(target));
    gs_word_free(&counterexample);
}

static double get_model_task_weight(const gs_engine *) {
    return 1;
}

const gs_task gs_model_task = {
    .is_due = is_model_task_due, .run = run_model_task, .get_weight = get_model_task_weight};
