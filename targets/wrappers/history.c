#include "targets/wrappers/history.h"

#include "targets/wrappers/cache.h"
#include "targets/wrappers/change_detection.h"
#include "targets/wrappers/finding_recorder.h"
#include "targets/wrappers/wrapper.h"

static constexpr size_t MAX_RECORDED_NODES = 1 << 19; /* about 30 MB */

typedef struct history_backend {
    gs_backend base;
    gs_backend_ops ops;
    gs_history history;
    uint32_t node; /* of the word since the reset, or GS_ABSENT */
    /* Inputs after `node` that ran without outputs and have no nodes yet. They get some if a query follows.
     */
    gs_word deferred_inputs;
} history_backend;

static uint32_t add_node(gs_history *history, uint32_t parent, gs_symbol input) {
    gs_push(history->counts, 0);
    return gs_tree_add_child(history->tree, parent, input, GS_ABSENT);
}

static uint32_t get_or_add_child(gs_history *history, uint32_t node, gs_symbol input) {
    if (node == GS_ABSENT || input & GS_TRANSIENT_FLAG)
        return GS_ABSENT;
    uint32_t child = gs_tree_get_child(history->tree, node, input);
    return child == GS_ABSENT ? add_node(history, node, input) : child;
}

/* Counts `output` at `node`. Returns false, and adds a conflict, if the node has another output. */
static bool observe_output(gs_history *history, uint32_t node, gs_symbol output) {
    uint32_t *count = &history->counts.at[node];
    if (*count && history->tree->nodes.at[node].output != output) {
        gs_push(history->conflicts, (gs_conflict){.later_output = output});
        gs_tree_append_word(history->tree, node, &gs_last(history->conflicts).word);
        return false;
    }
    history->tree->nodes.at[node].output = output;
    *count += *count < UINT32_MAX;
    return true;
}

static void reset_backend(gs_backend *backend) {
    history_backend *self = (history_backend *)backend;
    self->node = 0;
    self->deferred_inputs.count = 0;
    backend->inner->ops->reset(backend->inner);
}

/* Follows `inputs`, whose outputs the caller did not request. */
static void skip_inputs(history_backend *self, const gs_symbol *inputs, size_t count) {
    size_t known_count = 0;
    for (uint32_t child = 0;
         known_count < count && !self->deferred_inputs.count &&
         (child = gs_tree_get_child(self->history.tree, self->node, inputs[known_count])) != GS_ABSENT;
         known_count++)
        self->node = child;
    gs_word_append(&self->deferred_inputs, inputs + known_count, count - known_count);
}

static void compare_outputs(history_backend *self, const gs_symbol *inputs, const gs_symbol *outputs,
                            size_t count, bool should_extend) {
    gs_history *history = &self->history;
    for (size_t i = 0; i < self->deferred_inputs.count && self->node != GS_ABSENT; i++)
        self->node =
            should_extend ? get_or_add_child(history, self->node, self->deferred_inputs.at[i]) : GS_ABSENT;
    self->deferred_inputs.count = 0;
    for (size_t i = 0; i < count && self->node != GS_ABSENT; i++) {
        if (outputs[i] & GS_TERMINAL_FLAG && history->target->last_step.status == GS_STEP_ASSUMED_TIMEOUT)
            return;
        self->node = should_extend ? get_or_add_child(history, self->node, inputs[i])
                                   : gs_tree_get_child(history->tree, self->node, inputs[i]);
        if (self->node != GS_ABSENT && !observe_output(history, self->node, outputs[i])) {
            const gs_word *word = &gs_last(history->conflicts).word;
            gs_target_report_inconsistency(history->target, word->at, word->count);
            return;
        }
    }
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    history_backend *self = (history_backend *)backend;
    const gs_target *target = backend->target;
    size_t executed_count = backend->inner->ops->run(backend->inner, inputs, count, expected, outputs);
    if (self->node == GS_ABSENT || gs_target_is_stopped(target))
        return executed_count;
    bool is_query = gs_target_is_expensive(target) || (!expected && !target->is_recording_feedback);
    if (outputs)
        compare_outputs(self, inputs, outputs, executed_count,
                        is_query && self->history.counts.count < MAX_RECORDED_NODES);
    else
        skip_inputs(self, inputs, executed_count);
    return executed_count;
}

static void destroy_backend(gs_backend *backend) {
    history_backend *self = (history_backend *)backend;
    gs_history *history = &self->history;
    gs_tree_destroy(history->tree);
    gs_release(history->counts);
    for (size_t i = 0; i < history->conflicts.count; i++)
        gs_word_free(&history->conflicts.at[i].word);
    gs_release(history->conflicts);
    gs_words_free(&history->audit_words);
    gs_release(history->noise.frequencies);
    g_free((char *)history->harness_spec.path);
    gs_change_destroy(history->change);
    gs_word_free(&self->deferred_inputs);
    g_free(self);
}

static history_backend *find_history_backend(const gs_target *target) {
    return (history_backend *)gs_target_find_backend(target, run_inputs);
}

gs_history *gs_target_find_history(const gs_target *target) {
    history_backend *self = find_history_backend(target);
    return self ? &self->history : nullptr;
}

gs_history *gs_target_enable_history(gs_target *target) {
    history_backend *self = find_history_backend(target);
    if (self)
        return &self->history;
    self = g_new0(history_backend, 1);
    self->ops = (gs_backend_ops){.reset = reset_backend, .run = run_inputs, .destroy = destroy_backend};
    self->node = GS_ABSENT;
    self->history = (gs_history){.target = target, .tree = gs_tree_create()};
    gs_push(self->history.counts, 0);
    gs_target_push_finding_recorder(target);
    gs_insert_wrapper(gs_cache_expose_inner_backend(target), &self->base, &self->ops);
    return &self->history;
}

gs_backend **gs_history_expose_inner_backend(gs_history *history) {
    history_backend *self = find_history_backend(history->target);
    gs_cache_expose_inner_backend(history->target);
    self->node = GS_ABSENT;
    return &self->base.inner;
}

bool gs_history_add_execution(gs_history *history, const gs_symbol *word, const gs_symbol *outputs,
                              size_t length) {
    uint32_t node = 0;
    for (size_t i = 0; i < length && (node = get_or_add_child(history, node, word[i])) != GS_ABSENT; i++)
        if (!observe_output(history, node, outputs[i]))
            return false;
    return true;
}

uint32_t gs_history_find_word(const gs_history *history, const gs_symbol *word, size_t length) {
    uint32_t node = 0;
    for (size_t i = 0; i < length && node != GS_ABSENT; i++)
        node = gs_tree_get_child(history->tree, node, word[i]);
    return node != GS_ABSENT && history->counts.at[node] ? node : GS_ABSENT;
}

void gs_history_resolve_conflicts(gs_history *history, const gs_word *word, const gs_word *majority_outputs) {
    size_t kept_count = 0;
    for (size_t i = 0; i < history->conflicts.count; i++) {
        gs_conflict conflict = history->conflicts.at[i];
        if (!gs_word_is_equal(&conflict.word, word)) {
            history->conflicts.at[kept_count++] = conflict;
            continue;
        }
        if (majority_outputs->count == word->count && conflict.later_output != gs_last(*majority_outputs))
            gs_output_histogram_add(&history->noise, conflict.later_output);
        gs_word_free(&conflict.word);
    }
    history->conflicts.count = kept_count;
}

/* Each leaf of the cache took an execution of its own, which confirmed every output above it. */
void gs_history_import_cache(gs_history *history) {
    const gs_tree *cache = history->target->tree;
    if (!cache)
        return;
    g_autofree uint32_t *leaf_counts = g_new0(uint32_t, cache->nodes.count);
    for (size_t i = cache->nodes.count - 1; i > 0; i--) {
        leaf_counts[i] = MAX(leaf_counts[i], 1);
        leaf_counts[cache->nodes.at[i].parent] += leaf_counts[i];
    }
    gs_symbol assumed_timeout =
        history->target->capabilities.can_shorten_timeouts
            ? gs_names_find(history->target->outputs, GS_HANG_LABEL) | GS_TERMINAL_FLAG
            : GS_ABSENT;
    g_autofree uint32_t *history_nodes = g_new0(uint32_t, cache->nodes.count);
    for (size_t i = 1; i < cache->nodes.count; i++) {
        const gs_tree_node *cached = &cache->nodes.at[i];
        if (cached->output == assumed_timeout)
            continue;
        uint32_t node = history_nodes[i] =
            get_or_add_child(history, history_nodes[cached->parent], cached->input);
        /* Where the two differ, the cached output is the earlier one: the history never saw it. */
        gs_symbol *output = &history->tree->nodes.at[node].output;
        history->counts.at[node] =
            MAX(leaf_counts[i], *output == cached->output ? history->counts.at[node] : 0);
        *output = cached->output;
    }
}

/* A finding is left out, since the target records one only when the system runs its word. */
void gs_history_export_word(const gs_history *history, const gs_word *word) {
    gs_tree *cache = history->target->tree;
    uint32_t node = 0;
    uint32_t cache_node = 0;
    for (size_t i = 0; cache && i < word->count; i++) {
        node = gs_tree_get_child(history->tree, node, word->at[i]);
        if (node == GS_ABSENT || !history->counts.at[node] ||
            history->tree->nodes.at[node].output & GS_TERMINAL_FLAG)
            return;
        gs_symbol output = history->tree->nodes.at[node].output;
        uint32_t child = gs_tree_get_child(cache, cache_node, word->at[i]);
        cache_node = child == GS_ABSENT ? gs_tree_add_child(cache, cache_node, word->at[i], output) : child;
        if (cache->nodes.at[cache_node].output != output)
            return;
    }
}

/* Returns the first node along `word` with a known output that is not in `outputs`, or GS_ABSENT. */
static uint32_t find_unconfirmed_node(const gs_tree *tree, const gs_word *word, const gs_word *outputs) {
    uint32_t node = 0;
    for (size_t i = 0; i < word->count && (node = gs_tree_get_child(tree, node, word->at[i])) != GS_ABSENT;
         i++) {
        gs_symbol output = tree->nodes.at[node].output;
        if (output != GS_ABSENT && (i >= outputs->count || output != outputs->at[i]))
            return node;
    }
    return GS_ABSENT;
}

bool gs_history_withdraw_output(gs_history *history, const gs_word *word, const gs_word *majority_outputs) {
    gs_history_expose_inner_backend(history);
    gs_tree *cache = history->target->tree;
    uint32_t cache_node = cache ? find_unconfirmed_node(cache, word, majority_outputs) : GS_ABSENT;
    if (cache_node != GS_ABSENT)
        gs_tree_remove_subtrees(cache, &cache_node, 1, nullptr);
    uint32_t node = find_unconfirmed_node(history->tree, word, majority_outputs);
    if (node != GS_ABSENT) {
        gs_tree_remove_subtrees(history->tree, &node, 1, history->counts.at);
        history->counts.count = history->tree->nodes.count;
    }
    return node != GS_ABSENT || cache_node != GS_ABSENT;
}
