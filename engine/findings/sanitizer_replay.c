/* Runs words on the sanitizer build, which is too slow to search on: the novel words, a sample of the
 * archive, and at the end the model's transitions. */
#include "engine/state.h"

enum {
    MAX_FINAL_WORD_COUNT = 4096, /* of the model's transitions, and of the archive's entries */
    SUFFIX_LENGTH = 32,
    SHORTENING_BUDGET = 1 << 15,
};

static constexpr double QUEUE_WEIGHT = 1;
static constexpr double SAMPLE_WEIGHT_DIVISOR = 32;

static bool has_sanitizer_build(const gs_engine *engine) {
    const gs_manifest *manifest = engine->config->identity.manifest;
    return manifest && manifest->has_sanitizer_build && engine->search.learner;
}

/* Returns false once the instance has stopped. */
static bool sanitize_word(gs_engine *engine, const gs_word *word) {
    gs_target *instance = gs_engine_get_instance(engine, GS_VARIANT_SANITIZED);
    gs_word outputs = {};
    if (instance && !gs_target_is_stopped(instance))
        gs_engine_run_word(engine, instance, engine->target->alphabet, word, &outputs);
    gs_word_free(&outputs);
    return instance && !gs_target_is_stopped(instance);
}

static bool sanitize_queued_word(gs_engine *engine) {
    gs_word word = gs_pop(engine->findings.sanitizer_queue);
    bool can_continue = sanitize_word(engine, &word);
    gs_word_free(&word);
    return can_continue;
}

static bool is_sanitizer_due(gs_engine *engine) {
    const gs_search_state *search = &engine->search;
    return has_sanitizer_build(engine) && !search->is_replaying &&
           (engine->findings.sanitizer_queue.count ||
            (search->explorer && gs_explorer_get_entry_count(search->explorer) && !search->idle_until_us));
}

static void run_sanitizer(gs_engine *engine) {
    if (engine->findings.sanitizer_queue.count) {
        sanitize_queued_word(engine);
        return;
    }
    const gs_explorer *explorer = engine->search.explorer;
    gs_word word = {};
    gs_explorer_get_entry_word(
        explorer, gs_random_draw_below(&engine->random, gs_explorer_get_entry_count(explorer)), &word);
    gs_push(word, gs_random_draw_below(&engine->random, gs_target_inputs(engine->target)));
    sanitize_word(engine, &word);
    gs_word_free(&word);
}

static double get_sanitizer_weight(const gs_engine *engine) {
    return engine->findings.sanitizer_queue.count ? QUEUE_WEIGHT : QUEUE_WEIGHT / SAMPLE_WEIGHT_DIVISOR;
}

const gs_task gs_sanitizer_task = {
    .is_due = is_sanitizer_due, .run = run_sanitizer, .get_weight = get_sanitizer_weight};

static void sanitize_transitions(gs_engine *engine, const gs_mealy *model) {
    gs_access_tree access = {};
    gs_access_tree_build(&access, model);
    gs_word word = {};
    bool can_continue = true;
    for (size_t i = 0; i < MIN(model->edges.count, MAX_FINAL_WORD_COUNT) && can_continue; i++) {
        gs_symbol input = (gs_symbol)(i % model->input_count);
        word.count = 0;
        gs_access_tree_append_sequence(&access, access.bfs_order.at[i / model->input_count], &word);
        gs_push(word, input);
        /* A memory error often needs more than the shortest path: a second free, a fuller buffer. */
        for (int step = 0; step < SUFFIX_LENGTH; step++)
            gs_push(word, i % 2 ? input : gs_random_draw_below(&engine->random, model->input_count));
        can_continue = sanitize_word(engine, &word);
    }
    gs_word_free(&word);
    gs_access_tree_free(&access);
}

void gs_engine_sanitize_model(gs_engine *engine, const gs_mealy *model) {
    if (!has_sanitizer_build(engine))
        return;
    gs_engine_share_interesting_inputs(engine);
    gs_word word = {};
    for (size_t i = 0; i < engine->target->findings.count; i++) {
        const gs_finding *finding = &engine->target->findings.at[i];
        if (finding->status != GS_STEP_TIMEOUT)
            sanitize_word(engine, &finding->word);
    }
    while (engine->findings.sanitizer_queue.count && sanitize_queued_word(engine))
        ;
    sanitize_transitions(engine, model);
    const gs_explorer *explorer = engine->search.explorer;
    for (size_t i = 0; explorer && i < MIN(gs_explorer_get_entry_count(explorer), MAX_FINAL_WORD_COUNT);
         i++) {
        gs_explorer_get_entry_word(explorer, i, &word);
        if (!sanitize_word(engine, &word))
            break;
    }
    gs_word_free(&word);
}

void gs_engine_shorten_sanitizer_findings(gs_engine *engine) {
    gs_target *instance = engine->instances[GS_VARIANT_SANITIZED];
    if (instance)
        gs_shortener_run(&engine->findings.sanitizer_shortener, instance, SHORTENING_BUDGET);
}
