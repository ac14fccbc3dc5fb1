#include "targets/wrappers/cache.h"

#include "targets/backend_query.h"
#include "targets/tree_lookup.h"
#include "targets/wrappers/finding_recorder.h"

typedef struct cache_backend {
    gs_backend base;
    uint32_t caller_node; /* node of the caller's word; GS_ABSENT after a transient symbol (not cached) */
    uint32_t system_node; /* node of the word that the system has executed, or GS_ABSENT */
    gs_word path, cached_outputs, actual_outputs;
} cache_backend;

static void reset_backend(gs_backend *backend) {
    ((cache_backend *)backend)->caller_node = 0;
}

/* Reports that the cached output `ancestor_distance` steps above `node` was not reproduced. */
static void report_inconsistency(cache_backend *self, uint32_t node, size_t ancestor_distance) {
    self->path.count = 0;
    gs_tree_append_word(self->base.target->tree, node, &self->path);
    gs_target_report_inconsistency(self->base.target, self->path.at, self->path.count - ancestor_distance);
}

/* Runs the system to caller_node. Returns false if the target is stopped. */
static bool synchronize_system(cache_backend *self) {
    const gs_tree *tree = self->base.target->tree;
    gs_backend *inner = self->base.inner;
    self->path.count = self->cached_outputs.count = 0;
    uint32_t node = self->caller_node;
    for (; node != 0 && node != self->system_node; node = tree->nodes.at[node].parent) {
        gs_push(self->path, tree->nodes.at[node].input);
        gs_push(self->cached_outputs, tree->nodes.at[node].output);
    }
    gs_word_reverse(&self->path, 0);
    gs_word_reverse(&self->cached_outputs, 0);
    if (node != self->system_node)
        inner->ops->reset(inner);
    self->system_node = GS_ABSENT;
    size_t count = self->path.count;
    gs_reserve(self->actual_outputs, count);
    if (count && !gs_target_is_stopped(self->base.target)) {
        size_t executed_count =
            inner->ops->run(inner, self->path.at, count, self->cached_outputs.at, self->actual_outputs.at);
        if (executed_count < count ||
            self->actual_outputs.at[count - 1] != self->cached_outputs.at[count - 1]) {
            report_inconsistency(self, self->caller_node, count - executed_count);
        }
    }
    return !gs_target_is_stopped(self->base.target);
}

/* Adds the system's `outputs` for `inputs` to the tree, starting at caller_node. */
static void record_outputs(cache_backend *self, const gs_symbol *inputs, const gs_symbol *outputs,
                           size_t count) {
    gs_target *target = self->base.target;
    for (size_t i = 0; i < count && self->caller_node != GS_ABSENT; i++) {
        uint32_t child = gs_tree_get_child(target->tree, self->caller_node, inputs[i]);
        if (child == GS_ABSENT && !(inputs[i] & GS_TRANSIENT_FLAG)) {
            child = gs_tree_add_child(target->tree, self->caller_node, inputs[i], outputs[i]);
        } else if (child != GS_ABSENT && target->tree->nodes.at[child].output != outputs[i]) {
            report_inconsistency(self, child, 0);
            return;
        }
        self->caller_node = child;
    }
    self->system_node = self->caller_node;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    cache_backend *self = (cache_backend *)backend;
    gs_tree *tree = backend->target->tree;
    if (self->caller_node == GS_ABSENT)
        return backend->inner->ops->run(backend->inner, inputs, count, expected, outputs);
    size_t cached_count = 0;
    for (uint32_t child = 0;
         cached_count < count &&
         (child = gs_tree_get_child(tree, self->caller_node, inputs[cached_count])) != GS_ABSENT;) {
        self->caller_node = child;
        if (outputs)
            outputs[cached_count] = tree->nodes.at[child].output;
        if (gs_should_stop_run(tree->nodes.at[child].output, expected, cached_count++))
            return cached_count;
    }
    if (cached_count == count || !synchronize_system(self))
        return cached_count;
    gs_reserve(self->actual_outputs, count - cached_count);
    size_t executed_count =
        backend->inner->ops->run(backend->inner, inputs + cached_count, count - cached_count,
                                 expected ? expected + cached_count : nullptr, self->actual_outputs.at);
    if (gs_target_is_stopped(backend->target))
        return cached_count;
    record_outputs(self, inputs + cached_count, self->actual_outputs.at, executed_count);
    if (outputs)
        memcpy(outputs + cached_count, self->actual_outputs.at, executed_count * sizeof *outputs);
    return cached_count + executed_count;
}

static void prefetch_words(gs_backend *backend, const gs_word *words, size_t word_count) {
    cache_backend *self = (cache_backend *)backend;
    gs_backend *inner = backend->inner;
    if (!inner->ops->prefetch || self->caller_node == GS_ABSENT)
        return;
    gs_words uncached_words = {}; /* borrowed */
    for (size_t i = 0; i < word_count; i++)
        if (!gs_tree_has_word(backend->target->tree, &words[i]))
            gs_push(uncached_words, words[i]);
    if (uncached_words.count)
        inner->ops->prefetch(inner, uncached_words.at, uncached_words.count);
    uint32_t saved_node = self->caller_node;
    for (size_t i = 0; i < uncached_words.count && !gs_target_is_stopped(backend->target); i++) {
        const gs_word *word = &uncached_words.at[i];
        gs_reserve(self->actual_outputs, word->count);
        self->caller_node = 0;
        self->system_node = GS_ABSENT;
        size_t executed_count = gs_backend_run_query(inner, word->at, word->count, self->actual_outputs.at);
        record_outputs(self, word->at, self->actual_outputs.at, executed_count);
    }
    self->caller_node = saved_node;
    gs_release(uncached_words);
}

static void destroy_backend(gs_backend *backend) {
    cache_backend *self = (cache_backend *)backend;
    gs_tree_destroy(backend->target->tree);
    gs_word_free(&self->path);
    gs_word_free(&self->cached_outputs);
    gs_word_free(&self->actual_outputs);
    g_free(self);
}

static const gs_backend_ops cache_ops = {
    .reset = reset_backend, .run = run_inputs, .destroy = destroy_backend, .prefetch = prefetch_words};

void gs_target_push_cache(gs_target *target) {
    cache_backend *self = g_new0(cache_backend, 1);
    self->system_node = GS_ABSENT;
    target->tree = gs_tree_create();
    gs_target_push_finding_recorder(target);
    gs_target_push_backend(target, &self->base, &cache_ops);
}

gs_backend **gs_cache_expose_inner_backend(gs_target *target) {
    if (target->backend->ops != &cache_ops)
        return &target->backend;
    cache_backend *self = (cache_backend *)target->backend;
    self->caller_node = 0;
    self->system_node = GS_ABSENT;
    return &self->base.inner;
}

void gs_cache_verify_word(gs_target *target) {
    cache_backend *self = (cache_backend *)target->backend;
    if (target->backend->ops == &cache_ops && self->caller_node != GS_ABSENT && synchronize_system(self))
        self->system_node = self->caller_node;
}
