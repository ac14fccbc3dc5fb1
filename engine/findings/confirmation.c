/* Runs each finding again from a fresh start. That confirms it, and shows whether a finding of another build
 * is one of the ordinary build too. */
#include "engine/state.h"

#include "targets/backend_query.h"
#include "targets/wrappers/cache.h"
#include "targets/wrappers/finding_recorder.h"

enum {
    ATTEMPT_COUNT = 3,
    /* A new process costs as much as thousands of steps, so a short search is left alone. */
    MIN_SEARCH_WORK_UNITS = 1 << 21,
    REPLAY_WORK_UNITS = 4096,
};

static constexpr double CONFIRMATION_WEIGHT = 0.125;

static uint64_t count_occurrences(const gs_target *target, const char *label) {
    gs_symbol output = gs_names_find(target->outputs, label);
    uint64_t count = 0;
    for (size_t i = 0; i < target->findings.count; i++)
        count += target->findings.at[i].label == output ? target->findings.at[i].occurrence_count : 0;
    return count;
}

/* Where there can be no second instance, the system itself is asked. The reset afterwards shows a failure
 * that comes only at the end of a session. */
static void run_on_system(gs_target *target, const gs_word *word, gs_word *outputs) {
    uint64_t reset_count = target->reset_count, step_count = target->step_count;
    gs_backend *backend = gs_target_get_system_backend(target);
    gs_cache_expose_inner_backend(target);
    gs_resize(*outputs, word->count);
    outputs->count = gs_backend_run_query(backend, word->at, word->count, outputs->at);
    if (outputs->count && gs_last(*outputs) & GS_TERMINAL_FLAG) {
        gs_last(*outputs) &= ~GS_TERMINAL_FLAG;
        if (!backend->inner) /* there is no finding recorder */
            gs_target_record_finding(target, &target->last_step,
                                     &(gs_word){.at = word->at, .count = outputs->count});
    } else if (!gs_target_is_stopped(target)) {
        backend->ops->reset(backend);
    }
    if (target->capabilities.is_simulated) { /* no system was reached */
        target->reset_count = reset_count;
        target->step_count = step_count;
    }
}

/* Runs `word`, which is over the store's inputs. Returns its outputs if it showed the label again. */
static GStrv replay_word(gs_engine *engine, gs_target *instance, const gs_word *word, const char *label) {
    size_t transient_count = instance->alphabet->transients.count;
    uint64_t occurrence_count = count_occurrences(instance, label);
    gs_word own_word = {}, outputs = {};
    if (gs_finding_store_parse_word(engine->findings.store, word, instance->alphabet, &own_word)) {
        if (instance == engine->target)
            run_on_system(instance, &own_word, &outputs);
        else
            gs_engine_run_word(engine, instance, instance->alphabet, &own_word, &outputs);
    }
    engine->extra_work += REPLAY_WORK_UNITS;
    GStrv names =
        count_occurrences(instance, label) > occurrence_count ? g_new0(char *, outputs.count + 1) : nullptr;
    for (size_t i = 0; names && i < outputs.count; i++)
        names[i] = g_strdup(gs_target_output_name(instance, outputs.at[i]));
    gs_alphabet_truncate_transients(instance->alphabet, transient_count);
    gs_word_free(&own_word);
    gs_word_free(&outputs);
    return names;
}

typedef enum replay_result { REPLAY_CONFIRMED, REPLAY_NOT_REPRODUCED, REPLAY_STOPPED } replay_result;

static replay_result replay_on_build(gs_engine *engine, gs_finding_record *record, const gs_word *word,
                                     gs_build_variant variant) {
    gs_finding_store *store = engine->findings.store;
    gs_target *instance =
        engine->config->identity.manifest ? gs_engine_get_instance(engine, variant) : engine->target;
    GStrv outputs = nullptr;
    for (int i = 0; i < (variant == record->variant ? ATTEMPT_COUNT : 1) && !outputs; i++) {
        if (!instance || gs_target_is_stopped(instance))
            return REPLAY_STOPPED;
        outputs = replay_word(engine, instance, word, record->label);
    }
    if (!outputs)
        return gs_target_is_stopped(instance) ? REPLAY_STOPPED : REPLAY_NOT_REPRODUCED;
    gs_finding_store_note_replay(store, record, word, outputs);
    bool has_ended_in_finding =
        instance->last_step.status == GS_STEP_FINDING || gs_is_timeout(instance->last_step.status);
    if (has_ended_in_finding && (variant != record->variant || record->location == 0)) {
        record = gs_finding_store_merge(
            store, record, (gs_finding_key){record->label, variant, instance->last_step.location});
        if (instance != engine->target)
            gs_finding_store_give_to_target(store, record, engine->target);
    }
    return REPLAY_CONFIRMED;
}

/* A timeout takes longest to replay, so it comes last. */
static gs_finding_record *select_record(const gs_finding_store *store) {
    gs_finding_record *selected = nullptr;
    for (size_t i = 0; i < store->records.count && (!selected || selected->status == GS_STEP_TIMEOUT); i++) {
        gs_finding_record *record = store->records.at[i];
        if (!record->is_replayed && (!selected || record->status != GS_STEP_TIMEOUT))
            selected = record;
    }
    return selected;
}

bool gs_engine_confirm_next_finding(gs_engine *engine) {
    gs_finding_store *store = engine->findings.store;
    gs_finding_record *record = select_record(store);
    if (!record)
        return false;
    gs_word word = {};
    gs_word_assign(&word, record->shortest_word.at, record->shortest_word.count);
    replay_result result = replay_on_build(engine, record, &word, GS_VARIANT_FAST);
    if (result == REPLAY_NOT_REPRODUCED && record->variant != GS_VARIANT_FAST)
        result = replay_on_build(engine, record, &word, record->variant);
    if (result == REPLAY_NOT_REPRODUCED)
        gs_finding_store_note_replay(store, record, &word, nullptr);
    gs_word_free(&word);
    return result != REPLAY_STOPPED;
}

/* Until a replay locates a journaled record, the search takes the same fault for a second finding. So that
 * replay is part of the journal's, which --time does not cut short. */
static bool has_unlocated_journaled_record(const gs_engine *engine) {
    const gs_finding_store *store = engine->findings.store;
    for (size_t i = 0; engine->search.is_replaying && i < store->records.count; i++)
        if (store->records.at[i]->location == 0 && !store->records.at[i]->is_replayed &&
            store->records.at[i]->first_seen_s < engine->earlier_counts.elapsed_s)
            return true;
    return false;
}

static bool is_confirmation_urgent(const gs_engine *engine) {
    return has_unlocated_journaled_record(engine) ||
           (gs_engine_is_near_time_limit(engine, 0) && !engine->findings.has_shortening_work);
}

static bool is_confirmation_due(gs_engine *engine) {
    if (has_unlocated_journaled_record(engine))
        return true;
    if (!engine->findings.store->unreplayed_count || !engine->search.learner || engine->search.is_replaying)
        return false;
    return gs_engine_is_near_time_limit(engine, 0) ||
           (!gs_target_is_expensive(engine->target) && !engine->findings.has_shortening_work &&
            (engine->target->work_units >= MIN_SEARCH_WORK_UNITS || engine->search.idle_until_us));
}

static void run_confirmation(gs_engine *engine) {
    gs_engine_confirm_next_finding(engine);
}

static double get_confirmation_weight(const gs_engine *) {
    return CONFIRMATION_WEIGHT;
}

const gs_task gs_confirmation_task = {.is_due = is_confirmation_due,
                                      .run = run_confirmation,
                                      .get_weight = get_confirmation_weight,
                                      .is_urgent = is_confirmation_urgent};
