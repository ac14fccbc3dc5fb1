/* The end of a run, in this order: stop the fuzzers, import their crashes, verify, and report.
 *
 * After --time or a signal, the command must end within one step timeout and a second. So each part that runs
 * a target gets a deadline, counted from the moment of the stop. The parts that lose nothing by it come last.
 */
#include "engine/state.h"

#include "model/compare.h"
#include "model/minimize.h"
#include "oracle/transition_cover.h"
#include "targets/wrappers/nondeterminism.h"

enum {
    /* Deadlines after the stop. A step in this process cannot be cancelled, so it may end a timeout later. */
    VERIFICATION_GRACE_US = 250'000,
    SHORTENING_GRACE_US = 350'000,
    SANITIZER_GRACE_US = 450'000,
    CONFIRMATION_GRACE_US = 600'000,

    SHORTENING_BUDGET = 1 << 21, /* steps, where a reset is as cheap as a step */
    ROUND_TRIP_SHORTENING_BUDGET = 1 << 18,
    EXPENSIVE_SHORTENING_DIVISOR = 10, /* 1/N of the run's cost, */
    MIN_EXPENSIVE_SHORTENING_BUDGET = 256,
};

/* Lets the targets run until grace_us after a signal or --time, whichever has come or will. Returns false if
 * the main target cannot run. */
static bool extend_deadline(gs_engine *engine, gint64 grace_us) {
    gs_cancellation *token = &engine->cancellation;
    if (gs_is_interrupted(token)) {
        engine->interrupt_time_us =
            engine->interrupt_time_us ? engine->interrupt_time_us : g_get_monotonic_time();
        token->handled_signal_count = *token->signal_count;
    }
    gint64 limit_us = engine->interrupt_time_us ? engine->interrupt_time_us : engine->time_limit_us;
    gs_stop_cause cause = engine->result->stop_cause;
    if (cause == GS_STOPPED_BY_TIME || cause == GS_STOPPED_BY_INTERRUPT || cause == GS_STOPPED_BY_FAILURE)
        limit_us = engine->stop_time_us;
    gs_engine_resume_targets(engine, limit_us ? limit_us + grace_us : 0);
    return engine->target && gs_target_poll(engine->target);
}

/* A run that ends before it has caught up has the model that it started from. */
static gs_mealy *select_final_model(gs_engine *engine) {
    const gs_mealy *model = gs_engine_get_model(engine);
    if (!gs_engine_is_behind_saved_model(engine))
        return model ? gs_mealy_minimize(model) : nullptr;
    gs_target *target = engine->target;
    gs_mealy *saved = target ? gs_mealy_translate(engine->saved.machine, target->alphabet->names,
                                                  target->outputs, &(gs_fault){})
                             : nullptr;
    engine->evidence = saved ? engine->saved.evidence : (gs_evidence){};
    if (saved && gs_engine_get_assumptions(engine, saved) & ~engine->evidence.assumptions)
        engine->evidence = (gs_evidence){};
    return saved ? saved : gs_mealy_copy(engine->saved.machine);
}

/* A run that was cut short may have earned a verdict all the same. */
static void verify_late(gs_engine *engine) {
    if (!gs_engine_has_unverified_results(engine) || !extend_deadline(engine, VERIFICATION_GRACE_US))
        return;
    gs_word counterexample = {};
    bool is_refuted = !gs_oracle_drain_stages(engine->search.oracle, &counterexample)
                          ? !gs_target_is_stopped(engine->target)
                          : gs_engine_verify_model(engine, &counterexample);
    if (is_refuted)
        engine->evidence = (gs_evidence){};
    gs_word_free(&counterexample);
}

static void shorten_findings(gs_engine *engine, const gs_mealy *model) {
    gs_target *target = engine->target;
    if (!extend_deadline(engine, SHORTENING_GRACE_US))
        return;
    gs_shorten_findings_by_model(target, model);
    if (engine->evidence.is_enumerated) /* the model's paths are the shortest */
        return;
    uint64_t budget =
        target->capabilities.reset_cost == GS_COST_CALL ? SHORTENING_BUDGET : ROUND_TRIP_SHORTENING_BUDGET;
    if (gs_target_is_expensive(target))
        budget = (target->reset_count + target->step_count) / EXPENSIVE_SHORTENING_DIVISOR +
                 MIN_EXPENSIVE_SHORTENING_BUDGET;
    gs_shortener_run(&engine->search.shortener, target, budget);
}

static void confirm_findings(gs_engine *engine) {
    if (!engine->target)
        return;
    /* Another process can be cancelled in the middle of a step, and so has one timeout more. */
    extend_deadline(engine, CONFIRMATION_GRACE_US + (gint64)(engine->target->timeout_s * G_USEC_PER_SEC));
    while (!gs_is_cancelled(&engine->cancellation) && gs_engine_confirm_next_finding(engine))
        gs_target_poll(engine->target);
}

static json_t *check_properties(gs_engine *engine, const gs_mealy *model) {
    bool can_run =
        extend_deadline(engine, CONFIRMATION_GRACE_US) && model->output_names == engine->target->outputs;
    gs_verdict verdict = gs_decide_verdict(engine->evidence, gs_engine_compute_subject_digest(engine, model));
    gs_ltl_summary summary = {};
    json_t *properties =
        gs_ltl_check_final_model(engine->ltl, model, can_run ? engine->target : nullptr,
                                 &engine->cancellation, verdict == GS_VERDICT_EXHAUSTIVE, &summary);
    if (summary.is_model_refuted)
        engine->evidence = (gs_evidence){};
    engine->result->is_property_violated = summary.violated_count > 0;
    return properties;
}

/* Everything that still runs a target. Returns the answers to the properties, if there are any. */
static json_t *finish_work(gs_engine *engine) {
    gs_result *result = engine->result;
    bool is_learning = engine->search.learner && !engine->reference;
    if (engine->evidence.subject_digest &&
        !gs_oracle_has_evidence_for(engine->search.oracle, gs_engine_get_model(engine)))
        engine->evidence = (gs_evidence){}; /* the chain found a counterexample as it was stopped */
    if (engine->search.oracle && !engine->reference && !gs_engine_is_behind_saved_model(engine) &&
        result->stop_cause != GS_STOPPED_BY_DIFFERENCE && result->stop_cause != GS_STOPPED_BY_FAILURE)
        verify_late(engine);
    result->model = select_final_model(engine);
    bool is_model_usable =
        result->model && engine->target && result->model->output_names == engine->target->outputs;
    json_t *properties = engine->ltl && result->model ? check_properties(engine, result->model) : nullptr;
    if (is_learning && is_model_usable) {
        shorten_findings(engine, result->model);
        extend_deadline(engine, SANITIZER_GRACE_US);
        gs_engine_sanitize_model(engine, result->model);
    }
    if (!engine->config->specification)
        confirm_findings(engine);
    if (is_learning && engine->instances[GS_VARIANT_SANITIZED]) {
        /* Its instance has now seen the fuzzers' findings too. */
        extend_deadline(engine, CONFIRMATION_GRACE_US);
        gs_engine_shorten_sanitizer_findings(engine);
        confirm_findings(engine);
    }
    return properties;
}

/* Of an incomplete model, `diff` may believe only what the target has been seen to do. */
static uint32_t count_verified_states(gs_engine *engine) {
    const gs_mealy *model = engine->result->model;
    bool is_needed =
        model && engine->config->run_directory && !engine->reference && !engine->evidence.subject_digest;
    return is_needed && extend_deadline(engine, CONFIRMATION_GRACE_US) &&
                   model->output_names == engine->target->outputs
               ? gs_count_verified_states(engine->target, model)
               : 0;
}

/* An inconsistency in the last moments can no longer be diagnosed, but it does void the evidence. */
static void handle_late_stop(gs_engine *engine) {
    gs_target *target = engine->target;
    gs_fault fault = {};
    if (!target || target->stop_reason <= GS_STOP_REQUESTED || gs_target_check_running(target, &fault))
        return;
    engine->evidence = (gs_evidence){};
    if (target->stop_reason == GS_STOP_INCONSISTENT)
        gs_engine_add_note(engine, g_strdup_printf("As the run ended, %s", fault.text));
    else
        gs_engine_fail(engine, fault.text);
    if (target->stop_reason == GS_STOP_NEEDS_FRESH_PROCESS && !engine->config->spec.use_fresh_process) {
        engine->result->fresh_process_reason = g_strdup(target->fault.text);
        gs_journal_discard_cache(engine->journal);
    }
}

static void decide_verdict(gs_engine *engine) {
    gs_result *result = engine->result;
    if (result->stop_cause == GS_STOPPED_BY_FAILURE || !result->model || !engine->target)
        engine->evidence = (gs_evidence){};
    if (engine->evidence.subject_digest) {
        engine->evidence.assumptions |= gs_engine_get_assumptions(engine, result->model);
        result->verdict =
            gs_decide_verdict(engine->evidence, gs_engine_compute_subject_digest(engine, result->model));
    }
    if (result->stop_cause == GS_STOPPED_BY_DIFFERENCE)
        result->verdict = GS_VERDICT_DIFFERS;
    if (result->stop_cause == GS_STOPPED_BY_PROOF && result->verdict != GS_VERDICT_EXHAUSTIVE)
        result->stop_cause = GS_STOPPED_BY_CONVERGENCE;
    result->evidence = engine->saved.evidence = engine->evidence;
}

static void build_last_report(gs_engine *engine) {
    gs_result *result = engine->result;
    if (engine->search.oracle) {
        result->test_count = engine->search.oracle->search.test_count;
        gs_engine_record_timeline_point(engine);
        gs_engine_notify_listener(engine, true);
    }
    if (engine->target) {
        if (result->model && result->verdict != GS_VERDICT_INCOMPLETE)
            gs_engine_add_note(engine, gs_diagnose_model(engine->target, result->model));
        gs_engine_add_note(engine, gs_nondeterminism_format_warning(engine->target));
        gs_engine_commit_journal(engine);
    }
    result->report = gs_engine_build_report(engine);
    if (engine->search.oracle)
        gs_engine_report_energies(engine, result->report);
}

static void release_targets(gs_engine *engine) {
    if (!engine->workers.pool && engine->has_mpi_ranks)
        engine->workers.pool = gs_worker_pool_create_idle(engine->config);
    gs_engine_stop_workers(engine);
    gs_engine_destroy_search(engine);
    gs_engine_close_targets(engine);
}

void gs_engine_finalize(gs_engine *engine) {
    const gs_engine_config *config = engine->config;
    gs_result *result = engine->result;
    engine->is_finalizing = true;
    if (!engine->has_begun) {
        release_targets(engine);
        result->report = json_object();
        gs_engine_report_outcome(engine, result->report);
        return;
    }
    if (engine->workers.pool && engine->workers.pool->is_exploring && !config->use_mpi)
        gs_engine_stop_workers(engine);
    bool will_restart = engine->target && engine->target->stop_reason == GS_STOP_NEEDS_FRESH_PROCESS;
    if (config->hooks.stop_fuzzers && !will_restart)
        config->hooks.stop_fuzzers(config->hooks.context);
    extend_deadline(engine, VERIFICATION_GRACE_US);
    gs_engine_import_crashes(engine);
    json_t *properties = finish_work(engine);
    uint32_t verified_state_count = count_verified_states(engine);
    handle_late_stop(engine);
    decide_verdict(engine);
    build_last_report(engine);
    if (properties)
        json_object_set_new(result->report, "properties", properties);

    gs_engine_write_dictionary(engine);

    /* A worker, or a server at its last disconnect, may still report a finding. */
    bool has_own_model = result->model && engine->target;
    release_targets(engine);
    gs_engine_publish_findings(engine, result->model, result->report);
    if (gs_journal_has_unsaved_findings(engine->journal, engine->findings.store))
        gs_engine_commit_journal(engine);
    gs_engine_report_outcome(engine, result->report);
    if (has_own_model)
        gs_engine_write_model(engine, result->model, result->report, verified_state_count);
    gs_engine_report_outcome(engine, result->report); /* that may have failed */
}
