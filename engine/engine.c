/* The life of a run: open the target, run the tasks, recover from each inconsistency, and finalize. */
#include "engine/state.h"

#include "engine/restart.h"

#include <assert.h>

static constexpr gulong IDLE_SLEEP_US = 2000;
static constexpr gint64 MIN_RESUME_TIME_US = 500'000;
static constexpr double VERIFICATION_TIME_FRACTION = 0.2; /* of --time, at its end */

/* The order breaks ties. */
static const gs_task *const tasks[] = {
    &gs_confirmation_task, &gs_exchange_task,   &gs_crash_import_task,  &gs_enumeration_task, &gs_model_task,
    &gs_bug_search_task,   &gs_shortening_task, &gs_timeout_check_task, &gs_sanitizer_task,   nullptr,
};

static const gs_periodic_task *const periodic_tasks[] = {
    &gs_progress_task,   &gs_commit_task,        &gs_memory_task, &gs_listener_task,
    &gs_crash_scan_task, &gs_finding_files_task, &gs_report_task, nullptr,
};

void gs_engine_stop(gs_engine *engine, gs_stop_cause cause) {
    if (engine->stop_time_us) {
        if (cause == GS_STOPPED_BY_FAILURE)
            engine->result->stop_cause = cause;
        return;
    }
    engine->result->stop_cause = cause;
    engine->cancellation.deadline_us = engine->stop_time_us = g_get_monotonic_time();
    if (cause == GS_STOPPED_BY_TIME)
        engine->stop_time_us = MIN(engine->stop_time_us, engine->time_limit_us);
}

void gs_engine_fail(gs_engine *engine, const char *message) {
    gs_fault_set(&engine->result->fault, "%s", message);
    gs_engine_stop(engine, GS_STOPPED_BY_FAILURE);
}

bool gs_engine_is_running(gs_engine *engine) {
    if (!engine->stop_time_us && gs_is_cancelled(&engine->cancellation))
        gs_engine_stop(engine, gs_is_interrupted(&engine->cancellation) ? GS_STOPPED_BY_INTERRUPT
                                                                        : GS_STOPPED_BY_TIME);
    return !engine->stop_time_us && engine->target && !gs_target_is_stopped(engine->target);
}

void gs_engine_start_time_limit(gs_engine *engine) {
    engine->cancellation.deadline_us = engine->time_limit_us =
        g_get_monotonic_time() + (gint64)(MIN(engine->config->time_limit_s, 1e9) * G_USEC_PER_SEC);
}

bool gs_engine_is_repeatable(const gs_engine *engine) {
    const gs_engine_config *config = engine->config;
    return config->time_limit_s <= 0 && config->job_count <= 1 && !engine->findings.crash_reader;
}

bool gs_engine_is_near_time_limit(const gs_engine *engine, double reserve_s) {
    double margin_s = VERIFICATION_TIME_FRACTION * engine->config->time_limit_s + reserve_s;
    return engine->time_limit_us &&
           (double)(engine->time_limit_us - g_get_monotonic_time()) < margin_s * G_USEC_PER_SEC;
}

static void start_run(gs_engine *engine) {
    const gs_engine_config *config = engine->config;
    gs_fault fault = {};
    if (config->use_mpi && !(engine->has_mpi_ranks = gs_mpi_initialize(&fault))) {
        gs_engine_fail(engine, fault.text);
        return;
    }
    if (!(engine->journal = gs_journal_open(config, &engine->cancellation, &fault))) {
        gs_engine_fail(engine, fault.text);
        return;
    }
    /* The replay of a resumed run is free of --time, so even the shortest limit must let it open the target.
     */
    if (engine->time_limit_us && gs_journal_has_started(engine->journal) && !config->restart_reason)
        engine->cancellation.deadline_us =
            MAX(engine->time_limit_us, g_get_monotonic_time() + MIN_RESUME_TIME_US);
    gs_engine_open_target(engine);
    if (!engine->stop_time_us)
        gs_engine_load_saved_model(engine);
    if (engine->target && !engine->stop_time_us)
        gs_engine_replay_stale_findings(engine);
    if (engine->target && !engine->stop_time_us)
        gs_engine_create_search(engine);
    if (engine->search.oracle && config->partial_specification)
        gs_partial_specification_adapt_chain(config->partial_specification, engine->search.oracle);
    if (engine->search.oracle)
        gs_engine_resume_targets(engine, engine->time_limit_us);
    engine->has_begun = !gs_fault_is_set(&engine->result->fault);
}

static void run_tasks(gs_engine *engine) {
    while (gs_engine_is_running(engine))
        if (!gs_scheduler_run_due_tasks(engine->scheduler))
            g_usleep(IDLE_SLEEP_US);
    if (engine->target && !gs_target_is_stopped(engine->target))
        engine->target->stop_reason = GS_STOP_REQUESTED;
    gs_scheduler_finish_tasks(engine->scheduler);
}

static void destroy_engine(gs_engine *engine) {
    assert(!engine->target && !engine->workers.pool);
    if (engine->has_mpi_ranks)
        gs_mpi_finalize();
    gs_scheduler_destroy(engine->scheduler);
    gs_journal_close(engine->journal);
    gs_preflight_result_clear(&engine->preflight);
    gs_crash_reader_destroy(engine->findings.crash_reader);
    gs_words_free(&engine->findings.sanitizer_queue);
    gs_mealy_destroy(engine->saved.machine);
    gs_mealy_destroy(engine->reference);
    gs_ltl_destroy(engine->ltl);
    gs_map_free(&engine->verified_timeouts);
    json_decref(engine->progress.timeline);
    json_decref(engine->progress.notes);
}

/* The result takes ownership of `findings`. */
static gs_result *run_attempt(const gs_engine_config *config, gs_finding_store *findings) {
    gint64 now_us = g_get_monotonic_time();
    gs_engine engine = {
        .config = config,
        .result = g_new0(gs_result, 1),
        .random = {config->oracle_options.seed},
        .cancellation.signal_count = config->signal_count,
        .findings.store = findings,
        .progress = {.start_time_us = now_us,
                     .last_progress_time_us = now_us,
                     .last_publish_time_us = now_us,
                     .last_poll_time_us = now_us,
                     .timeline = json_array(),
                     .notes = json_array()},
    };
    engine.result->findings = engine.findings.store;
    if (config->time_limit_s > 0)
        gs_engine_start_time_limit(&engine);
    engine.scheduler =
        gs_scheduler_create(&engine, (gs_task_tables){tasks, periodic_tasks, gs_engine_get_total_work});
    gs_engine_add_note(&engine, g_strdup(config->restart_reason));

    gs_scheduler_run_phase(engine.scheduler, start_run);
    run_tasks(&engine);
    while (!engine.stop_time_us) {
        gs_scheduler_run_phase(engine.scheduler, gs_engine_recover);
        run_tasks(&engine);
    }
    gs_scheduler_run_phase(engine.scheduler, gs_engine_finalize);
    destroy_engine(&engine);
    return engine.result;
}

gs_result *gs_engine_run(const gs_engine_config *config) {
    return run_attempt(config,
                       gs_finding_store_create(config->identity.manifest ? config->spec.path : nullptr));
}

gs_result *gs_engine_run_with_restart(const gs_engine_config *config) {
    gint64 start_time_us = g_get_monotonic_time();
    g_autoptr(gs_result) result = gs_engine_run(config);
    if (!result->fresh_process_reason)
        return g_steal_pointer(&result);
    gs_engine_config next_config = *config;
    g_autofree char *restart_reason =
        gs_engine_config_use_fresh_process(&next_config, result->fresh_process_reason);
    gs_engine_config_deduct_time(&next_config, start_time_us);
    return run_attempt(&next_config, g_steal_pointer(&result->findings));
}

void gs_result_destroy(gs_result *result) {
    if (!result)
        return;
    gs_mealy_destroy(result->model);
    gs_finding_store_destroy(result->findings);
    json_decref(result->report);
    gs_word_free(&result->counterexample);
    gs_word_free(&result->distinct_indexes);
    g_free(result->fresh_process_reason);
    g_free(result);
}
