/* The tasks that go by the clock. None runs a target. */
#include "engine/state.h"

#include "model/minimize.h"

#include <malloc.h>
#include <unistd.h>

enum {
    CHECK_INTERVAL_US = 100'000, /* for memory, the listener and the fuzzers' crashes */
    COMMIT_INTERVAL_US = 500'000,
    FINDING_COMMIT_INTERVAL_US = 50'000,
    CACHE_COMMIT_INTERVAL_US = 1000,
    REPORT_INTERVAL_US = 200'000,
    PUBLISH_INTERVAL_US = 1'000'000,
    OVERHEAD_DIVISOR = 20, /* reporting and publishing each take at most 1/N of the time */
    MIN_ORACLE_MEMORY_BYTES = 1 << 22,
};

static constexpr double MEMORY_MARGIN = 0.85; /* the rest is for writing the results */
static constexpr double MIN_PUBLISH_US_PER_TRANSITION = 0.25;
/* The end of a run minimises and writes the model, and then sends it on for the HTML report. */
static constexpr double FINALIZATION_PUBLISH_COUNT = 2.5;
static constexpr double UNRESERVED_FINALIZATION_US = 300'000; /* of that time, what may follow --time */
static constexpr double REPLAY_TIME_FACTOR = 2;
static constexpr double MIN_REPLAY_TIME_S = 5;
/* Less than any target does unless its steps are slow. */
static constexpr double MIN_WORK_UNITS_PER_US = 0.05;

static double estimate_publish_us(const gs_engine *engine, const gs_mealy *model) {
    return (double)model->edges.count *
           MAX(engine->progress.publish_us_per_transition, MIN_PUBLISH_US_PER_TRANSITION);
}

/* Budgets count steps, so slow steps would let one task's turn last for minutes. Where no seed need repeat
 * the run, time counts as work too. */
static void charge_elapsed_time(gs_engine *engine, gint64 now_us) {
    gs_progress_state *progress = &engine->progress;
    gs_target *target = engine->target;
    if (now_us - progress->last_poll_time_us < CHECK_INTERVAL_US)
        return;
    uint64_t min_work = (uint64_t)((double)(now_us - progress->last_poll_time_us) * MIN_WORK_UNITS_PER_US);
    if (!gs_engine_is_repeatable(engine) && !gs_target_is_expensive(target) && !engine->search.idle_until_us)
        target->work_units = MAX(target->work_units, progress->work_at_last_poll + min_work);
    progress->work_at_last_poll = target->work_units;
    progress->last_poll_time_us = now_us;
}

static bool is_searching(const gs_engine *engine, gint64) {
    return engine->has_begun && engine->search.oracle && !engine->is_finalizing;
}

/* The replay of a journal is free of --time until it learns something new: the transitions of added inputs,
 * or more states than the saved model has. In case there is no saved model, the clock also starts once the
 * replay has taken much longer than the earlier runs. */
static void limit_replay_time(gs_engine *engine) {
    if (engine->config->time_limit_s <= 0 || engine->time_limit_us || engine->stop_time_us)
        return;
    const gs_saved_model *saved = &engine->saved;
    if (saved->lacks_inputs ||
        (saved->machine && engine->progress.state_count > saved->machine->state_count) ||
        gs_engine_get_elapsed_s(engine) >
            (1 + REPLAY_TIME_FACTOR) * engine->earlier_counts.elapsed_s + MIN_REPLAY_TIME_S)
        gs_engine_start_time_limit(engine);
}

static void track_progress(gs_engine *engine, gint64 now_us) {
    gs_progress_state *progress = &engine->progress;
    const gs_mealy *model = gs_engine_get_model(engine);
    size_t state_count = model ? model->state_count : 0,
           finding_count = engine->findings.store->records.count;
    if (state_count != progress->state_count || finding_count != progress->finding_count)
        progress->last_progress_time_us = now_us;
    progress->state_count = state_count;
    progress->finding_count = finding_count;
    if (gs_engine_get_elapsed_s(engine) >= progress->next_timeline_point_s && !engine->search.is_replaying)
        gs_engine_record_timeline_point(engine);
    charge_elapsed_time(engine, now_us);
    limit_replay_time(engine);

    /* The results of a very large model take long to write, so its search ends early. */
    if (model && engine->time_limit_us && engine->config->run_directory &&
        (double)(engine->time_limit_us - now_us) + UNRESERVED_FINALIZATION_US <
            FINALIZATION_PUBLISH_COUNT * estimate_publish_us(engine, model))
        gs_engine_stop(engine, GS_STOPPED_BY_TIME);
}

const gs_periodic_task gs_progress_task = {is_searching, track_progress};

void gs_engine_commit_journal(gs_engine *engine) {
    gs_journal_state state = {
        .target = engine->target,
        .findings = engine->findings.store,
        .evidence = gs_engine_is_behind_saved_model(engine) ? engine->saved.evidence : engine->evidence,
        .counts.elapsed_s = gs_engine_get_elapsed_s(engine),
    };
    gs_engine_get_counts(engine, &state.counts.reset_count, &state.counts.step_count);
    gs_fault fault = {};
    if (!gs_journal_commit(engine->journal, &state, &fault))
        gs_engine_fail(engine, fault.text);
    engine->progress.last_commit_time_us = g_get_monotonic_time();
}

static bool is_commit_due(const gs_engine *engine, gint64 now_us) {
    if (!engine->has_begun || !engine->target || !engine->config->run_directory)
        return false;
    gint64 interval_us = gs_journal_has_unsaved_cache(engine->journal, engine->target)
                             ? CACHE_COMMIT_INTERVAL_US
                         : gs_journal_has_unsaved_findings(engine->journal, engine->findings.store)
                             ? FINDING_COMMIT_INTERVAL_US
                             : COMMIT_INTERVAL_US;
    return now_us - engine->progress.last_commit_time_us >= interval_us;
}

static void run_commit(gs_engine *engine, gint64) {
    gs_engine_commit_journal(engine);
    if (!engine->is_finalizing)
        gs_journal_checkpoint_if_due(engine->journal);
}

const gs_periodic_task gs_commit_task = {is_commit_due, run_commit};

static bool is_memory_check_due(const gs_engine *engine, gint64 now_us) {
    return is_searching(engine, now_us) && now_us >= engine->progress.next_memory_check_time_us;
}

/* The oracles give up memory first, and the run stops when they have none left to give. */
static void check_memory(gs_engine *engine, gint64 now_us) {
    engine->progress.next_memory_check_time_us = now_us + CHECK_INTERVAL_US;
    const gs_worker_pool *pool = engine->workers.pool;
    uint64_t used_bytes =
        gs_read_resident_bytes(getpid()) + (pool ? gs_worker_pool_get_resident_bytes(pool) : 0);
    uint64_t limit_bytes = engine->config->memory_limit_bytes;
    size_t *oracle_limit_bytes = &engine->search.oracle->search.memory_limit_bytes;
    if ((double)used_bytes < MEMORY_MARGIN * (double)limit_bytes)
        return;
    if (!engine->search.explorer || *oracle_limit_bytes <= MIN_ORACLE_MEMORY_BYTES ||
        used_bytes > limit_bytes)
        gs_engine_stop(engine, GS_STOPPED_BY_MEMORY);
    *oracle_limit_bytes /= 2;
    malloc_trim(0);
}

const gs_periodic_task gs_memory_task = {is_memory_check_due, check_memory};

void gs_engine_notify_listener(gs_engine *engine, bool is_final) {
    const gs_engine_listener *listener = engine->config->listener;
    const gs_mealy *model = gs_engine_get_model(engine);
    if (!listener || !model)
        return;
    gs_engine_share_interesting_inputs(engine);
    gs_fault fault = {};
    const gs_access_tree *access = engine->search.fixed_model ? nullptr : &engine->search.learner->access;
    if (!listener->notify_progress(listener->context, engine->search.oracle, model, access, is_final, &fault))
        gs_engine_fail(engine, fault.text);
    engine->search.shared_input_count = engine->search.oracle->search.interesting_inputs.count;
}

static bool is_listener_due(const gs_engine *engine, gint64 now_us) {
    return is_searching(engine, now_us) && now_us >= engine->progress.next_listener_time_us;
}

static void run_listener(gs_engine *engine, gint64 now_us) {
    engine->progress.next_listener_time_us = now_us + CHECK_INTERVAL_US;
    gs_engine_notify_listener(engine, false);
    if (!engine->progress.has_diagnosed_outputs && !engine->target->capabilities.is_simulated &&
        engine->search.is_refining) {
        char *diagnosis = gs_diagnose_outputs(engine->target);
        engine->progress.has_diagnosed_outputs = diagnosis != nullptr;
        gs_engine_add_note(engine, diagnosis);
    }
}

const gs_periodic_task gs_listener_task = {is_listener_due, run_listener};

static bool is_crash_scan_due(const gs_engine *engine, gint64 now_us) {
    return is_searching(engine, now_us) && engine->findings.crash_reader &&
           !engine->findings.has_unread_crashes && now_us >= engine->progress.next_crash_scan_time_us;
}

static void scan_crashes(gs_engine *engine, gint64 now_us) {
    engine->progress.next_crash_scan_time_us = now_us + CHECK_INTERVAL_US;
    engine->findings.has_unread_crashes = gs_crash_reader_scan(engine->findings.crash_reader);
}

const gs_periodic_task gs_crash_scan_task = {is_crash_scan_due, scan_crashes};

static bool is_publish_due(const gs_engine *engine, const gs_mealy *model, gint64 now_us) {
    const gs_progress_state *progress = &engine->progress;
    if (!model || !engine->config->run_directory || !is_searching(engine, now_us) ||
        gs_engine_is_behind_saved_model(engine) ||
        (model->id == progress->published_model_id && model->revision == progress->published_revision))
        return false;
    double duration_us = estimate_publish_us(engine, model);
    bool would_delay_end = engine->time_limit_us && (double)(engine->time_limit_us - now_us) <
                                                        (FINALIZATION_PUBLISH_COUNT + 1) * duration_us;
    return !would_delay_end && (double)(now_us - progress->last_publish_time_us) >=
                                   MAX((double)PUBLISH_INTERVAL_US, (double)OVERHEAD_DIVISOR * duration_us);
}

static void publish_model(gs_engine *engine, const gs_mealy *model, json_t *report) {
    gs_progress_state *progress = &engine->progress;
    gint64 start_us = g_get_monotonic_time();
    g_autoptr(gs_mealy) minimal_model = gs_mealy_minimize(model);
    gs_engine_write_dictionary(engine);
    gs_engine_write_model(engine, minimal_model, report, 0);
    gs_engine_report_energies(engine, report);
    progress->published_model_id = model->id;
    progress->published_revision = model->revision;
    progress->last_publish_time_us = g_get_monotonic_time();
    /* The fixed cost of writing a file says nothing about a larger model. */
    constexpr double FIXED_COST_TRANSITIONS = 1e5;
    progress->publish_us_per_transition = (double)(progress->last_publish_time_us - start_us) /
                                          ((double)model->edges.count + FIXED_COST_TRANSITIONS);
}

static bool is_report_due(const gs_engine *engine, gint64 now_us) {
    return engine->config->hooks.on_report && now_us >= engine->progress.next_report_time_us &&
           !engine->result->report;
}

static void send_report(gs_engine *engine, gint64 now_us) {
    const gs_engine_hooks *hooks = &engine->config->hooks;
    json_auto_t *report = gs_engine_build_report(engine);
    const gs_mealy *model = gs_engine_get_model(engine);
    bool should_publish = is_publish_due(engine, model, now_us);

    if (should_publish || engine->findings.store->revision != engine->progress.published_findings_revision)
        gs_engine_publish_findings(engine, model, report);
    gint64 interval_us = MAX(REPORT_INTERVAL_US, OVERHEAD_DIVISOR * (g_get_monotonic_time() - now_us));
    if (should_publish)
        publish_model(engine, model, report);
    hooks->on_report(hooks->context, report);
    engine->progress.next_report_time_us = g_get_monotonic_time() + interval_us;
}

const gs_periodic_task gs_report_task = {is_report_due, send_report};
