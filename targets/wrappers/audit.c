/* The audit repeats, past the cache, the observations that determine a hypothesis: every state and every
 * transition, each followed by the separating sequences of the state that it reaches. That is the HSI suite
 * for no extra states. A target that passes, and has no more states than the hypothesis, is equivalent to it
 * at the time of the audit, whatever it answered before. */
#include "model/splitting.h"
#include "targets/wrappers/cache.h"
#include "targets/wrappers/history.h"
#include "targets/wrappers/nondeterminism.h"

enum {
    BATCH_NODE_COUNT = 1 << 16, /* bounds the memory for a large hypothesis */
    PREFETCH_WORDS_PER_INSTANCE = 16,
};

typedef struct audit_context {
    gs_target *target;
    const gs_mealy *hypothesis;
    gs_access_tree access;
    gs_splitting_tree splitting;
    gs_tree *batch; /* the words to run next. Only its leaves run, so no word is a prefix of another */
    gs_word *counterexample;
    gs_word word, expected;
} audit_context;

static bool verify_word(audit_context *self, const gs_word *word) {
    gs_reserve(self->expected, word->count);
    gs_mealy_run_word(self->hypothesis, 0, word->at, word->count, self->expected.at);
    gs_target_reset(self->target);
    gs_cache_expose_inner_backend(self->target);
    size_t matched_count = gs_target_check_outputs(self->target, word->at, word->count, self->expected.at);
    gs_cache_verify_word(self->target);
    if (gs_target_is_stopped(self->target))
        return false;
    if (matched_count < word->count)
        gs_word_assign(self->counterexample, word->at, matched_count + 1);
    return matched_count == word->count;
}

/* Runs and frees `words`. */
static bool verify_words(audit_context *self, gs_words *words) {
    gs_backend *backend = *gs_cache_expose_inner_backend(self->target);
    if (backend->ops->prefetch && gs_target_poll(self->target))
        backend->ops->prefetch(backend, words->at, words->count);
    bool is_verified = true;
    for (size_t i = 0; i < words->count && is_verified; i++)
        is_verified = verify_word(self, &words->at[i]);
    gs_words_free(words);
    return is_verified;
}

/* Runs and empties the batch. */
static bool verify_batch(audit_context *self) {
    const gs_tree *batch = self->batch;
    gs_words words = {};
    bool is_verified = true;
    for (uint32_t node = 1; node < batch->nodes.count && is_verified; node++) {
        if (batch->nodes.at[node].first_child != GS_ABSENT)
            continue;
        gs_push(words, (gs_word){});
        gs_tree_append_word(batch, node, &gs_last(words));
        /* The last node is a leaf. */
        if (words.count == (size_t)PREFETCH_WORDS_PER_INSTANCE * self->target->parallelism ||
            node + 1 == batch->nodes.count)
            is_verified = verify_words(self, &words);
    }
    gs_tree_destroy(self->batch);
    self->batch = gs_tree_create();
    return is_verified;
}

static void add_word(audit_context *self, const gs_word *word) {
    uint32_t node = 0;
    for (size_t i = 0; i < word->count; i++) {
        uint32_t child = gs_tree_get_child(self->batch, node, word->at[i]);
        node = child == GS_ABSENT ? gs_tree_add_child(self->batch, node, word->at[i], GS_NONE) : child;
    }
}

/* Adds self->word, which leads to `state`, followed by each separating sequence of that state. */
static void add_identifying_words(audit_context *self, gs_state state) {
    add_word(self, &self->word);
    if (gs_mealy_get_edge(self->hypothesis, state, 0).output == GS_HALTED)
        return;
    size_t prefix_length = self->word.count;
    const gs_splitting_tree *splitting = &self->splitting;
    for (uint32_t node = splitting->leaves.at[state];
         (node = splitting->nodes.at[node].parent) != GS_ABSENT;) {
        gs_splitting_tree_append_sequence(splitting, node, &self->word);
        add_word(self, &self->word);
        self->word.count = prefix_length;
    }
}

static bool verify_transitions(audit_context *self) {
    add_identifying_words(self, 0);
    for (size_t i = 0; i < self->access.bfs_order.count; i++) {
        gs_state state = self->access.bfs_order.at[i];
        if (gs_mealy_is_halted(self->hypothesis, state))
            continue;
        for (gs_symbol input = 0; input < self->hypothesis->input_count; input++) {
            self->word.count = 0;
            gs_access_tree_append_sequence(&self->access, state, &self->word);
            gs_push(self->word, input);
            add_identifying_words(self, gs_mealy_get_edge(self->hypothesis, state, input).to);
        }
        if (self->batch->nodes.count >= BATCH_NODE_COUNT && !verify_batch(self))
            return false;
    }
    return verify_batch(self);
}

bool gs_nondeterminism_audit_hypothesis(gs_target *target, const gs_mealy *hypothesis,
                                        gs_word *counterexample) {
    counterexample->count = 0;
    const gs_history *history = gs_target_find_history(target);
    if (history && history->conflicts.count) {
        const gs_word *word = &history->conflicts.at[0].word;
        gs_target_report_inconsistency(target, word->at, word->count);
    }
    if (target->capabilities.can_restore || gs_target_is_stopped(target))
        return !gs_target_is_stopped(target);
    audit_context self = {.target = target,
                          .hypothesis = hypothesis,
                          .batch = gs_tree_create(),
                          .counterexample = counterexample};
    gs_access_tree_build(&self.access, hypothesis);
    gs_splitting_tree_build(&self.splitting, hypothesis, &self.access);
    for (size_t i = 0; history && i < history->audit_words.count; i++)
        add_word(&self, &history->audit_words.at[i]);
    bool is_verified = verify_transitions(&self);
    gs_tree_destroy(self.batch);
    gs_access_tree_free(&self.access);
    gs_splitting_tree_free(&self.splitting);
    gs_word_free(&self.word);
    gs_word_free(&self.expected);
    return is_verified;
}
