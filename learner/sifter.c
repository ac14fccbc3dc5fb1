#include "learner/sifter.h"

#include "learner/sifter_table.h"
#include "learner/sifter_validator.h"

#include <assert.h>

/* Finalising sifts a block's transitions through its long discriminators again, so those labels are
 * cached. */
static uint64_t get_label_at_node(gs_sifter *self, uint32_t transition, const gs_dt_node *node) {
    node->suffix[0] = transition % self->base.hypothesis->input_count;
    uint64_t key =
        node->is_temporary ? gs_hash_combine(gs_word_hash(node->suffix + 1, node->length), transition) : 0;
    uint32_t label_index = node->is_temporary ? gs_map_get(&self->label_index_by_query, key) : GS_ABSENT;
    if (label_index != GS_ABSENT)
        return self->cached_labels.at[label_index];

    uint64_t label = gs_sifter_query_successor_label(self, transition, node->suffix, node->length + 1);
    if (node->is_temporary) {
        gs_map_put(&self->label_index_by_query, key, (uint32_t)self->cached_labels.count);
        gs_push(self->cached_labels, label);
    }
    return label;
}

/* If the leaf of `state` is a child of the root discriminator, inserts second_discriminator above it, so that
 * sifting detects other states with the same root label. */
static void add_second_level(gs_sifter *self, gs_state state) {
    uint32_t leaf = self->tree.leaves.at[state];
    if (self->second_discriminator.count == 0 || self->tree.nodes.at[leaf].parent != GS_DT_LIVE ||
        gs_sifter_is_target_stopped(self))
        return;
    uint64_t label =
        gs_sifter_query_label(self, state, self->second_discriminator.at, self->second_discriminator.count);
    gs_dt_split_leaf(&self->tree, leaf, self->second_discriminator.at, self->second_discriminator.count,
                     label, false);
}

/* Moves `transition` to a child of its node. A label without a child creates a new state. */
static void sift_one_level(gs_sifter *self, uint32_t transition) {
    uint32_t node_index = self->positions.at[transition].node;
    const gs_dt_node *node = &self->tree.nodes.at[node_index];
    assert(node->suffix);
    uint64_t label = get_label_at_node(self, transition, node);
    if (gs_sifter_is_target_stopped(self))
        return;
    uint32_t child = gs_dt_find_child(&self->tree, node_index, label);
    if (child == GS_ABSENT) {
        gs_state state = gs_sifter_promote_transition(self, transition);
        if (state != GS_ABSENT) {
            gs_dt_add_leaf(&self->tree, node_index, label, state);
            add_second_level(self, state);
        }
        return;
    }
    self->positions.at[transition].node = child;
    if (!self->tree.nodes.at[child].suffix)
        gs_sifter_set_successor(self, transition, self->tree.nodes.at[child].state);
}

static bool is_at_final_node(const gs_sifter *self, uint32_t transition) {
    const gs_dt_node *node = gs_sifter_get_transition_node(self, transition);
    return node && node->suffix && !node->is_temporary;
}

static void prefetch_level(gs_sifter *self, const gs_dt_list *transitions) {
    uint32_t input_count = self->base.hypothesis->input_count;
    gs_words batch = {};
    for (size_t i = 0; i < transitions->count && gs_learner_poll_target(&self->base, 1); i++) {
        uint32_t transition = transitions->at[i];
        if (is_at_final_node(self, transition)) {
            const gs_dt_node *node = gs_sifter_get_transition_node(self, transition);
            node->suffix[0] = transition % input_count;
            gs_sifter_add_query(&batch, self->checkpoints.at[transition / input_count], node->suffix,
                                node->length + 1);
        }
    }
    gs_sifter_prefetch_batch(self, &batch);
}

/* Breadth first, which keeps access sequences short. If the target runs words in parallel, a batch is sifted
 * one level at a time. */
void gs_sifter_close_transitions(gs_sifter *self) {
    bool use_level_batches = self->base.target->parallelism > 1;
    gs_dt_list batch = {};
    while (self->open_transitions.count && !gs_sifter_is_target_stopped(self)) {
        gs_dt_list previous_batch = batch;
        batch = self->open_transitions;
        self->open_transitions = previous_batch;
        self->open_transitions.count = 0;
        if (use_level_batches)
            prefetch_level(self, &batch);
        for (size_t i = 0; i < batch.count && gs_learner_poll_target(&self->base, 1); i++) {
            uint32_t transition = batch.at[i];
            for (bool should_continue = true; should_continue && is_at_final_node(self, transition);
                 should_continue = !use_level_batches && !gs_sifter_is_target_stopped(self))
                sift_one_level(self, transition);
            if (is_at_final_node(self, transition))
                gs_push(self->open_transitions, transition);
            else
                gs_sifter_link_transition(self, transition);
        }
    }
    gs_release(batch);
#ifdef GS_VALIDATE
    gs_sifter_validate_if_due(self);
#endif
}

void gs_sifter_reopen_transitions(gs_sifter *self, uint32_t node) {
    for (uint32_t transition = self->tree.nodes.at[node].first_incoming; transition != GS_ABSENT;
         transition = self->positions.at[transition].next_transition)
        if (self->positions.at[transition].node != GS_ABSENT)
            gs_sifter_open_transition(self, transition, node);
    self->tree.nodes.at[node].first_incoming = GS_ABSENT;
}

void gs_sifter_apply_new_root(gs_sifter *self) {
    for (gs_state state = 0; state < self->base.hypothesis->state_count; state++)
        add_second_level(self, state);
    for (uint32_t transition = 0; transition < self->positions.count; transition++)
        if (self->positions.at[transition].node != GS_ABSENT)
            gs_sifter_open_transition(self, transition, GS_DT_LIVE);
}

uint32_t gs_sifter_get_successor_block(const gs_sifter *self, gs_state state, gs_symbol input) {
    const gs_dt_node *node =
        gs_sifter_get_transition_node(self, gs_sifter_get_transition_index(self, state, input));
    if (!node)
        node = &self->tree.nodes
                    .at[self->tree.leaves.at[gs_mealy_get_edge(self->base.hypothesis, state, input).to]];
    return node->block_root;
}

static void resolve_transition(gs_sifter *self, uint32_t transition) {
    for (const gs_dt_node *node = nullptr; !gs_sifter_is_target_stopped(self) &&
                                           (node = gs_sifter_get_transition_node(self, transition)) &&
                                           node->suffix;) {
        sift_one_level(self, transition);
        gs_sifter_close_transitions(self);
    }
}

void gs_sifter_predict_outputs(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length) {
    gs_reserve(self->expected, length);
    gs_reserve(self->states, length);
    for (size_t i = 0; i < length; i++) {
        if (self->blocks.count)
            resolve_transition(self, gs_sifter_get_transition_index(self, state, word[i]));
        gs_edge edge = gs_mealy_get_edge(self->base.hypothesis, state, word[i]);
        self->states.at[i] = state;
        self->expected.at[i] = edge.output;
        state = edge.to;
    }
}

void gs_sifter_start(gs_learner *learner) {
    gs_sifter *self = (gs_sifter *)learner;
    if (learner->hypothesis->state_count == 0) {
        gs_dt_init(&self->tree);
        gs_target_reset(learner->target);
        if (gs_sifter_add_state(self, GS_ABSENT) != GS_ABSENT)
            gs_dt_set_leaf_state(&self->tree, GS_DT_LIVE, 0);
    }
    gs_sifter_close_transitions(self);
    while (learner->hypothesis->input_count < gs_target_inputs(learner->target) &&
           !gs_sifter_is_target_stopped(self)) {
        gs_sifter_add_input(self);
        gs_sifter_close_transitions(self);
    }
}

void gs_sifter_clear(gs_learner *learner) {
    gs_sifter *self = (gs_sifter *)learner;
    for (size_t i = 0; i < self->checkpoints.count; i++)
        gs_checkpoint_destroy(self->checkpoints.at[i]);
    gs_checkpoint_destroy(self->successor_checkpoint);
    gs_checkpoint_destroy(self->no_op_checkpoint);
    gs_dt_clear(&self->tree);
    gs_map_free(&self->state_by_snapshot_hash);
    gs_map_free(&self->label_index_by_query);
    gs_release(self->cached_labels);
    gs_release(self->checkpoints);
    gs_release(self->positions);
    gs_release(self->open_transitions);
    gs_release(self->blocks);
    gs_release(self->conditional_pins);
    gs_release(self->successor_hashes);
    gs_word_free(&self->outputs);
    gs_word_free(&self->expected);
    gs_word_free(&self->states);
    gs_word_free(&self->second_discriminator);
}
