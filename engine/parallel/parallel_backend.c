/* Responses that the workers prefetched are stored in a tree. Each is served at most as often as it was
 * received, so a repeated query, as in voting, reaches a real target. Any other query runs on the learner's
 * own instance. */
#include "engine/parallel/worker_pool.h"
#include "engine/serialization.h"

#include "targets/wrappers/finding_recorder.h"

/* The query_index of a worker whose response is no longer awaited. */
static constexpr uint32_t ABANDONED_QUERY_INDEX = GS_ABSENT - 1;

typedef struct prefetched_step {
    uint32_t remaining_count;
    gs_step_status status;
    uint64_t location;
} prefetched_step;

typedef struct parallel_backend {
    gs_backend base;
    gs_worker_pool *pool;
    gs_tree *tree;
    GS_VECTOR(prefetched_step) prefetched_steps; /* by node */
    uint32_t node; /* of the caller's word, or GS_ABSENT once that has left the tree */
    gs_word word;
    size_t executed_length; /* inputs of `word` that the inner back end has run; SIZE_MAX before its reset */
} parallel_backend;

static void reset_backend(gs_backend *backend) {
    parallel_backend *self = (parallel_backend *)backend;
    self->node = 0;
    self->word.count = 0;
    self->executed_length = SIZE_MAX;
}

static size_t serve_prefetched(parallel_backend *self, const gs_symbol *inputs, size_t count,
                               const gs_symbol *expected, gs_symbol *outputs, bool *should_stop) {
    size_t step_count = 0;
    for (; step_count < count && !*should_stop && self->node != GS_ABSENT; step_count++) {
        self->node = gs_tree_get_child(self->tree, self->node, inputs[step_count]);
        if (self->node == GS_ABSENT || self->prefetched_steps.at[self->node].remaining_count == 0) {
            self->node = GS_ABSENT;
            break;
        }
        prefetched_step *step = &self->prefetched_steps.at[self->node];
        step->remaining_count--;
        gs_symbol output = self->tree->nodes.at[self->node].output;
        if (output & GS_TERMINAL_FLAG)
            gs_target_end_execution(self->base.target, (gs_step_result){.status = step->status,
                                                                        .output = output & ~GS_TERMINAL_FLAG,
                                                                        .location = step->location});
        if (outputs)
            outputs[step_count] = output;
        *should_stop = gs_should_stop_run(output, expected, step_count);
    }
    return step_count;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    parallel_backend *self = (parallel_backend *)backend;
    gs_backend *inner = backend->inner;
    bool should_stop = false;
    size_t step_count = serve_prefetched(self, inputs, count, expected, outputs, &should_stop);
    gs_word_append(&self->word, inputs, step_count);
    if (should_stop || step_count == count)
        return step_count;
    if (self->executed_length == SIZE_MAX) {
        inner->ops->reset(inner);
        self->executed_length = 0;
    }
    if (self->executed_length < self->word.count && !gs_target_is_stopped(backend->target))
        inner->ops->run(inner, self->word.at + self->executed_length,
                        self->word.count - self->executed_length, nullptr, nullptr);
    if (gs_target_is_stopped(backend->target))
        return step_count;
    size_t executed_count =
        inner->ops->run(inner, inputs + step_count, count - step_count,
                        expected ? expected + step_count : nullptr, outputs ? outputs + step_count : nullptr);
    gs_word_append(&self->word, inputs + step_count, executed_count);
    self->executed_length = self->word.count;
    return step_count + executed_count;
}

/* A response that differs from an earlier one is stored up to the mismatch; the remainder is queried
 * again. */
static void store_response(parallel_backend *self, const gs_word *word, GVariant *response) {
    g_autofree const char **names = nullptr;
    guint8 status = GS_STEP_OK;
    guint64 location = 0;
    g_variant_get(response, "(^a&syt)", &names, &status, &location);
    uint32_t node = 0;
    for (size_t i = 0; names[i] && i < word->count; i++) {
        gs_symbol output = gs_names_intern(self->base.target->outputs, names[i]);
        output |= status != GS_STEP_OK && !names[i + 1] ? GS_TERMINAL_FLAG : 0;
        uint32_t child = gs_tree_get_child(self->tree, node, word->at[i]);
        if (child == GS_ABSENT) {
            child = gs_tree_add_child(self->tree, node, word->at[i], output);
            gs_push(self->prefetched_steps, (prefetched_step){.status = status, .location = location});
        }
        if (self->tree->nodes.at[child].output != output) {
            /* Voting expects that, and each worker shortens timeouts by its own measure. */
            bool is_timeout = gs_is_timeout(status) || gs_is_timeout(self->prefetched_steps.at[child].status);
            if (!is_timeout && !(self->base.target->assumptions & GS_ASSUMES_VOTE))
                gs_target_report_inconsistency(self->base.target, word->at, i + 1);
            return;
        }
        self->prefetched_steps.at[child].remaining_count++;
        node = child;
    }
}

static void clear_prefetched(parallel_backend *self) {
    gs_tree_destroy(self->tree);
    self->tree = gs_tree_create();
    gs_resize(self->prefetched_steps, 1);
    self->node = GS_ABSENT;
}

/* Sends words from *next_index on to the idle workers. Returns true while a response is awaited. */
static bool dispatch_queries(parallel_backend *self, const gs_word *words, size_t word_count,
                             size_t *next_index) {
    bool is_waiting = false;
    for (size_t i = 0; i < self->pool->workers.count; i++) {
        gs_worker *worker = &self->pool->workers.at[i];
        if (worker->query_index == GS_ABSENT && *next_index < word_count) {
            worker->query_index = (uint32_t)(*next_index)++;
            gs_message_channel_send(
                worker->channel, GS_MESSAGE_QUERY,
                gs_serialize_word(words[worker->query_index].at, words[worker->query_index].count));
        }
        is_waiting = is_waiting || worker->query_index < word_count;
    }
    return is_waiting || *next_index < word_count;
}

/* A worker stays busy until its late response arrives, so that response is never taken for another word's. */
static void abandon_queries(gs_worker_pool *pool) {
    for (size_t i = 0; i < pool->workers.count; i++)
        if (pool->workers.at[i].query_index != GS_ABSENT)
            pool->workers.at[i].query_index = ABANDONED_QUERY_INDEX;
}

static void prefetch_words(gs_backend *backend, const gs_word *words, size_t word_count) {
    parallel_backend *self = (parallel_backend *)backend;
    clear_prefetched(self);
    gs_target_begin_sharing(backend->target);
    size_t next_index = 0;
    while (gs_target_poll(backend->target) && dispatch_queries(self, words, word_count, &next_index)) {
        uint32_t query_index = GS_ABSENT;
        g_autoptr(GVariant) response = gs_worker_pool_poll_response(self->pool, &query_index);
        if (!response)
            gs_worker_pool_wait_for_io(self->pool, GS_POLL_INTERVAL_US / 1000);
        else if (query_index < word_count)
            store_response(self, &words[query_index], response);
    }
    abandon_queries(self->pool);
    if (!gs_target_end_sharing(backend->target))
        clear_prefetched(self);
}

static void destroy_backend(gs_backend *backend) {
    parallel_backend *self = (parallel_backend *)backend;
    gs_tree_destroy(self->tree);
    gs_release(self->prefetched_steps);
    gs_word_free(&self->word);
    g_free(self);
}

void gs_parallel_backend_push(gs_worker_pool *pool) {
    static const gs_backend_ops ops = {
        .reset = reset_backend, .run = run_inputs, .destroy = destroy_backend, .prefetch = prefetch_words};
    parallel_backend *self = g_new0(parallel_backend, 1);
    self->pool = pool;
    clear_prefetched(self);
    gs_target_push_finding_recorder(pool->target);
    gs_target_push_backend(pool->target, &self->base, &ops);
    pool->target->parallelism = (unsigned)pool->workers.count;
}
