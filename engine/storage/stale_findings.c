/* The findings from before a change of the target; see migration.c. Each is run once, and whatever it shows
 * reaches the store like any new finding, with its new location. */
#include "engine/state.h"

static gs_target *get_replay_instance(gs_engine *engine, gs_build_variant variant) {
    const gs_manifest *manifest = engine->config->identity.manifest;
    if (!manifest)
        return engine->target;
    return gs_engine_get_instance(engine, variant == GS_VARIANT_SANITIZED && !manifest->has_sanitizer_build
                                              ? GS_VARIANT_FAST
                                              : variant);
}

/* Returns false if the target has stopped. */
static bool replay_record(gs_engine *engine, const gs_finding_store *stale_store,
                          const gs_finding_record *record) {
    gs_target *instance = get_replay_instance(engine, record->variant);
    gs_word word = {}, outputs = {};
    bool is_running =
        instance && (!gs_finding_store_parse_word(stale_store, gs_finding_record_get_word(record),
                                                  instance->alphabet, &word) ||
                     gs_engine_run_word(engine, instance, instance->alphabet, &word, &outputs));
    gs_word_free(&word);
    gs_word_free(&outputs);
    return is_running;
}

static void replay_records(gs_engine *engine, const gs_finding_store *stale_store) {
    engine->cancellation.deadline_us = 0; /* like the rest of the journal's replay */
    bool is_complete = true;
    for (size_t i = 0; i < stale_store->records.count && is_complete; i++)
        is_complete = stale_store->records.at[i]->merged_index != GS_ABSENT ||
                      replay_record(engine, stale_store, stale_store->records.at[i]);
    const gs_finding_store *store = engine->findings.store;
    for (size_t i = 0; i < store->records.count; i++)
        gs_finding_store_give_to_target(store, store->records.at[i], engine->target);
    if (is_complete)
        gs_journal_discard_stale_findings(engine->journal);
    if (is_complete && store->distinct_count < stale_store->distinct_count)
        gs_engine_add_note(engine,
                           g_strdup_printf("Of %zu findings from before the inputs were added, %zu did "
                                           "not recur on the changed target and were dropped.",
                                           stale_store->distinct_count,
                                           stale_store->distinct_count - store->distinct_count));
    if (engine->time_limit_us)
        gs_engine_start_time_limit(engine);
}

void gs_engine_replay_stale_findings(gs_engine *engine) {
    gs_finding_store *stale_store = gs_finding_store_create(nullptr);
    gs_fault fault = {};
    if (!gs_journal_load_stale_findings(engine->journal, stale_store, &fault))
        gs_engine_fail(engine, fault.text);
    else if (stale_store->records.count)
        replay_records(engine, stale_store);
    gs_finding_store_destroy(stale_store);
}
