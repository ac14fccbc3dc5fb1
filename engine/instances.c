/* The instances of the target: the one that the search runs, and those that check it in new processes. All of
 * them obey one token, and add to one finding store. */
#include "engine/state.h"

#include "learner/ttt.h"
#include "model/compare.h"
#include "model/minimize.h"
#include "targets/wrappers/nondeterminism.h"

static void poll_scheduler(void *context) {
    gs_scheduler_poll(((gs_engine *)context)->scheduler);
}

void gs_engine_add_finding(gs_engine *engine, gs_finding_key key, const gs_step_result *result,
                           const gs_alphabet *alphabet, const gs_word *word) {
    gs_finding_store *store = engine->findings.store;
    size_t earlier_count = store->records.count;
    const gs_finding_record *record =
        gs_finding_store_add(store, key, result, alphabet, word, gs_engine_get_elapsed_s(engine));
    if (store->records.count > earlier_count && key.variant == GS_VARIANT_FAST && engine->target)
        engine->findings.work_at_last_finding = engine->target->work_units;
    const gs_mealy *model = gs_engine_get_model(engine);
    if (model && engine->evidence.subject_digest && gs_finding_store_contradicts_model(store, record, model))
        engine->evidence = (gs_evidence){};
}

static void store_finding(void *context, const gs_target *target, const gs_finding *finding) {
    gs_engine *engine = context;
    /* The sanitizers slow a step down, so only the other builds decide what hangs. */
    if (target->variant == GS_VARIANT_SANITIZED && finding->status == GS_STEP_TIMEOUT)
        return;
    engine->findings.has_shortening_work |= target == engine->target;
    gs_engine_add_finding(
        engine,
        (gs_finding_key){gs_target_output_name(target, finding->label), target->variant, finding->location},
        &(gs_step_result){.status = finding->status,
                          .source_location = finding->source_location,
                          .report = finding->report},
        target->alphabet, &finding->word);
}

static gs_target_monitor get_monitor(gs_engine *engine) {
    return (gs_target_monitor){&engine->cancellation, poll_scheduler, store_finding, engine};
}

/* Opening a target is no failure if it was cancelled. */
static void handle_open_failure(gs_engine *engine, const gs_fault *fault) {
    if (!gs_is_cancelled(&engine->cancellation))
        gs_engine_fail(engine, fault->text);
}

static gs_target *open_instance(const gs_engine *engine, const gs_target_spec *spec, gs_fault *fault) {
    g_autoptr(gs_target) target = gs_target_open_spec(spec, fault);
    gs_partial_specification *specification = engine->config->partial_specification;
    if (target && specification && !gs_partial_specification_attach_target(specification, target, fault))
        return nullptr;
    return g_steal_pointer(&target);
}

static gs_target *open_main_target(gs_engine *engine, gs_fault *fault) {
    const gs_engine_config *config = engine->config;
    gs_target_spec spec = config->spec;
    spec.monitor = get_monitor(engine);
    if (config->target) {
        config->target->monitor = spec.monitor;
        return gs_target_check_running(config->target, fault) ? config->target : nullptr;
    }
    if (!config->skip_preflight_check && !gs_journal_has_started(engine->journal) &&
        !gs_run_preflight_check(&spec, config->command_arguments, &engine->preflight, fault))
        return nullptr;
    gs_engine_add_note(engine, g_strdup(engine->preflight.warning));
    gs_target *target =
        gs_is_cancelled(&engine->cancellation) ? nullptr : open_instance(engine, &spec, fault);
    if (target) {

        g_free(target->command_arguments);
        target->command_arguments = g_strdup(config->command_arguments);
    }
    return target;
}

/* On a simulation a cache would only slow a tree learner down, and fill the memory of a test that goes on for
 * a set time. */
static bool is_cache_useful(const gs_engine *engine) {
    const gs_algorithm *algorithm = engine->algorithm;
    return !engine->target->capabilities.is_simulated || engine->workers.pool ||
           (algorithm ? algorithm != &gs_ttt && algorithm != &gs_kv : engine->config->time_limit_s <= 0);
}

static void restart_clock(gs_engine *engine) {
    engine->progress.start_time_us =
        g_get_monotonic_time() - (gint64)(engine->earlier_counts.elapsed_s * G_USEC_PER_SEC);
}

static bool prepare_main_target(gs_engine *engine, gs_fault *fault) {
    const gs_engine_config *config = engine->config;
    gs_target *target = engine->target;
    target->use_full_timeout = false;
    if (!config->specification &&
        !(engine->algorithm = gs_algorithm_find(config->algorithm_name, target, fault)))
        return false;
    if (gs_target_is_expensive(target) && config->job_count > 1) {
        engine->workers.pool = gs_worker_pool_create(config, target, false, 0);
        gs_parallel_backend_push(engine->workers.pool);
    }
    if (is_cache_useful(engine))
        gs_target_add_default_wrappers(target);
    g_autoptr(gs_mealy) reference = config->reference ? gs_mealy_minimize(config->reference) : nullptr;
    if (target->capabilities.is_simulated) /* reading the model is no part of learning it */
        restart_clock(engine);

    bool should_save_cache = target->tree && !target->capabilities.is_simulated && config->run_directory;
    if (!gs_journal_restore_target(engine->journal, target, should_save_cache, fault))
        return false;
    gs_nondeterminism_watch_target(target, &config->spec);
    gs_preflight_transfer_observations(&engine->preflight, target);
    gs_finding_store *store = engine->findings.store;
    gs_finding_store_set_alphabet(store, target->alphabet);
    for (size_t i = 0; i < target->findings.count;
         i++) /* seen while it was opened, or by the library's caller */
        store_finding(engine, target, &target->findings.at[i]);
    for (size_t i = 0; i < store->records.count; i++)
        gs_finding_store_give_to_target(store, store->records.at[i], target);

    if (reference &&
        !(engine->reference = gs_mealy_translate(reference, target->alphabet->names, target->outputs, fault)))
        return false;
    return !config->load_ltl ||
           config->load_ltl(target->alphabet->names, &engine->cancellation, &engine->ltl, fault);
}

void gs_engine_open_target(gs_engine *engine) {
    const gs_engine_config *config = engine->config;
    gs_fault fault = {};
    if (!gs_journal_restore_findings(engine->journal, engine->findings.store, &fault)) {
        gs_engine_fail(engine, fault.text);
        return;
    }
    engine->earlier_counts = gs_journal_get_counts(engine->journal);
    restart_clock(engine);
    const gs_manifest *manifest = config->identity.manifest;
    if (manifest)
        gs_finding_store_set_alphabet(engine->findings.store, manifest->alphabet);
    if (manifest &&
        (config->fuzzer_corpus_directory || config->is_sidecar || gs_journal_has_started(engine->journal))) {
        const char *external_directory =
            config->is_sidecar && config->corpus_paths ? config->corpus_paths->pdata[0] : nullptr;
        engine->findings.crash_reader = gs_crash_reader_create(config->run_directory, external_directory);
        if (manifest->has_sanitizer_build)
            gs_crash_reader_set_default_variant(engine->findings.crash_reader, GS_VARIANT_SANITIZED);
    }
    if (!(engine->target = open_main_target(engine, &fault)))
        handle_open_failure(engine, &fault);
    else if (!prepare_main_target(engine, &fault))
        gs_engine_fail(engine, fault.text);
}

gs_target *gs_engine_get_instance(gs_engine *engine, gs_build_variant variant) {
    if (engine->instances[variant] || gs_is_cancelled(&engine->cancellation))
        return engine->instances[variant];
    gs_target_spec spec = engine->config->spec;
    spec.monitor = get_monitor(engine);
    spec.use_fresh_process = true;
    spec.use_coverage_build = variant == GS_VARIANT_COVERAGE;
    spec.use_sanitizer_build = variant == GS_VARIANT_SANITIZED;
    gs_fault fault = {};
    gs_target *instance = engine->instances[variant] = open_instance(engine, &spec, &fault);
    if (instance)
        instance->use_full_timeout = variant != GS_VARIANT_SANITIZED;
    else
        handle_open_failure(engine, &fault);
    return instance;
}

bool gs_engine_run_word(gs_engine *engine, gs_target *instance, const gs_alphabet *alphabet,
                        const gs_word *word, gs_word *outputs) {
    size_t transient_count = instance->alphabet->transients.count;
    gs_word own_word = {};
    gs_alphabet_translate_word(instance->alphabet, alphabet, word, &own_word);
    gs_resize(*outputs, word->count);
    gs_target_reset(instance);
    gs_target_run_inputs(instance, own_word.at, own_word.count, outputs->at);
    gs_alphabet_truncate_transients(instance->alphabet, transient_count);
    gs_word_free(&own_word);
    if (instance == engine->target || instance->stop_reason < GS_STOP_INCONSISTENT)
        return !gs_target_is_stopped(instance);
    if (instance->stop_reason == GS_STOP_INCONSISTENT) /* the caller compares the outputs in any case */
        instance->stop_reason = GS_RUNNING;
    else
        gs_engine_fail(engine, instance->fault.text);
    return false;
}

static void resume_target(gs_target *target) {
    if (target && target->stop_reason == GS_STOP_REQUESTED)
        target->stop_reason = GS_RUNNING;
}

void gs_engine_resume_targets(gs_engine *engine, gint64 deadline_us) {
    engine->cancellation.deadline_us = deadline_us;
    resume_target(engine->target);
    for (size_t i = 0; i < G_N_ELEMENTS(engine->instances); i++)
        resume_target(engine->instances[i]);
}

void gs_engine_close_targets(gs_engine *engine) {
    gs_shortener_clear(&engine->findings.sanitizer_shortener);
    for (size_t i = 0; i < G_N_ELEMENTS(engine->instances); i++)
        g_clear_pointer(&engine->instances[i], gs_target_destroy);
    gs_target *target = g_steal_pointer(&engine->target);
    if (target != engine->config->target) {
        gs_target_destroy(target);
    } else if (target) {
        resume_target(target);
        target->monitor = (gs_target_monitor){};
        target->use_full_timeout = true;
    }
}

void gs_engine_get_counts(const gs_engine *engine, uint64_t *reset_count, uint64_t *step_count) {
    const gs_worker_state *workers = &engine->workers;
    *reset_count = engine->earlier_counts.reset_count + engine->preflight.reset_count + workers->reset_count +
                   (workers->pool ? workers->pool->reset_count : 0);
    *step_count = engine->earlier_counts.step_count + engine->preflight.step_count + workers->step_count +
                  (workers->pool ? workers->pool->step_count : 0);
    for (size_t i = 0; i <= G_N_ELEMENTS(engine->instances); i++) {
        const gs_target *target = i ? engine->instances[i - 1] : engine->target;
        *reset_count += target ? target->reset_count : 0;
        *step_count += target ? target->step_count : 0;
    }
}

uint64_t gs_engine_get_total_work(const gs_engine *engine) {
    uint64_t work = engine->extra_work + engine->target->work_units;
    for (size_t i = 0; i < G_N_ELEMENTS(engine->instances); i++)
        work += engine->instances[i] ? engine->instances[i]->work_units : 0;
    return work;
}

const char *gs_engine_get_reset_mode(const gs_engine *engine) {
    const gs_manifest *manifest = engine->config->identity.manifest;
    if (engine->config->spec.use_fresh_process)
        return gs_reset_mode_get_name(GS_RESET_BY_FORK);
    return manifest ? gs_reset_mode_get_name(manifest->reset_mode) : nullptr;
}
