/* The exchange of words between the search, its workers, the journal and the sanitizer build. */
#include "engine/state.h"

enum {
    REPLICA_WORK_PER_TRANSITION = 64, /* work units that amortize sending one transition */
    EXCHANGE_INTERVAL_US = 5000,      /* while the search is idle */
};

void gs_engine_start_explorers(gs_engine *engine) {
    gs_worker_state *workers = &engine->workers;
    if (workers->pool || !engine->search.explorer || engine->config->job_count <= 1 ||
        gs_target_is_stopped(engine->target))
        return;
    workers->pool = gs_worker_pool_create(engine->config, engine->target, true,
                                          engine->search.oracle->search.memory_limit_bytes);
    workers->replica_id = 0;
}

void gs_engine_stop_workers(gs_engine *engine) {
    gs_worker_state *workers = &engine->workers;
    if (!workers->pool)
        return;
    gs_worker_pool_stop(workers->pool);
    workers->reset_count += workers->pool->reset_count;
    workers->step_count += workers->pool->step_count;
    workers->test_count += workers->pool->test_count;
    if (workers->pool->exit_label)
        gs_engine_add_note(engine, g_strdup_printf("A worker's process died (%s), and was replaced by one "
                                                   "that keeps the target in a process of its own.",
                                                   workers->pool->exit_label));
    g_clear_pointer(&workers->pool, gs_worker_pool_destroy);
}

void gs_engine_share_interesting_inputs(gs_engine *engine) {
    gs_search_state *search = &engine->search;
    gs_worker_pool *pool = engine->workers.pool;
    const gs_manifest *manifest = engine->config->identity.manifest;
    gs_words *words = &search->oracle->search.interesting_inputs;
    for (; search->shared_input_count < words->count; search->shared_input_count++) {
        const gs_word *word = &words->at[search->shared_input_count];
        if (!gs_word_is_in_range(word, gs_target_inputs(engine->target)))
            continue;
        gs_journal_append_word(engine->journal, GS_JOURNAL_INTERESTING_INPUT, word);
        if (pool && pool->is_exploring)
            gs_worker_pool_broadcast_word(pool, word);
        if (manifest && manifest->has_sanitizer_build)
            gs_words_add(&engine->findings.sanitizer_queue, word->at, word->count);
    }
    if (!engine->config->listener) { /* which otherwise consumes them */
        gs_words_free(words);
        search->shared_input_count = 0;
    }
}

static void replicate_model(gs_engine *engine) {
    gs_worker_state *workers = &engine->workers;
    const gs_mealy *model = gs_engine_get_model(engine);
    if (!model || engine->search.is_refining)
        return;
    if (model->id == workers->replica_id && (model->revision == workers->replica_revision ||
                                             engine->target->work_units - workers->work_at_replica <
                                                 REPLICA_WORK_PER_TRANSITION * model->edges.count))
        return;
    gs_worker_pool_broadcast_model(workers->pool, model);
    workers->replica_id = model->id;
    workers->replica_revision = model->revision;
    workers->work_at_replica = engine->target->work_units;
}

static bool is_exchange_due(gs_engine *engine) {
    const gs_worker_state *workers = &engine->workers;
    return engine->target->work_units >= workers->next_exchange_work ||
           (workers->pool && g_get_monotonic_time() >= workers->next_exchange_time_us);
}

static void run_exchange(gs_engine *engine) {
    gs_worker_state *workers = &engine->workers;
    gs_worker_pool *pool = workers->pool;
    if (pool && pool->is_exploring) {
        gs_worker_pool_poll_response(pool, &(uint32_t){});
        while (pool->interesting_inputs.count)
            gs_push(engine->search.oracle->search.seeds, gs_pop(pool->interesting_inputs));
        replicate_model(engine);
    }
    gs_engine_share_interesting_inputs(engine);
    workers->next_exchange_work = engine->target->work_units + GS_QUANTUM;
    workers->next_exchange_time_us = g_get_monotonic_time() + EXCHANGE_INTERVAL_US;
}

static double get_exchange_weight(const gs_engine *) {
    return 1;
}

const gs_task gs_exchange_task = {
    .is_due = is_exchange_due, .run = run_exchange, .get_weight = get_exchange_weight};
