#include "learner/sifter_table.h"

#include "base/libc/limits.h"
#include "targets/prefetch.h"

#include <assert.h>

static void pin_transition(gs_sifter *self, uint32_t transition, gs_state to) {
    self->positions.at[transition].node = GS_ABSENT;
    gs_sifter_set_successor(self, transition, to);
}

void gs_sifter_link_transition(gs_sifter *self, uint32_t transition) {
    gs_sift_position *position = &self->positions.at[transition];
    if (position->node == GS_ABSENT)
        return;
    gs_dt_node *node = &self->tree.nodes.at[position->node];
    position->next_transition = node->first_incoming;
    node->first_incoming = transition;
    if (!node->suffix)
        gs_sifter_set_successor(self, transition, node->state);
}

void gs_sifter_report_inconsistency(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length) {
    gs_word full_word = {};
    gs_checkpoint_append_word(self->checkpoints.at[state], &full_word);
    gs_word_append(&full_word, word, length);
    gs_target_report_inconsistency(self->base.target, full_word.at, full_word.count);
    gs_word_free(&full_word);
}

uint64_t gs_sifter_query_label(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length) {
    assert(self->checkpoints.at[state]);
    gs_reserve(self->outputs, length);
    gs_target_restore_checkpoint(self->base.target, self->checkpoints.at[state]);
    gs_target_run_inputs(self->base.target, word, length, self->outputs.at);
    return gs_dt_compute_label(self->outputs.at, length);
}

static uint64_t hash_snapshot(const gs_checkpoint *checkpoint) {
    return gs_checkpoint_hash_state(checkpoint).low;
}

/* Returns the output of `input` from checkpoint `from`. Sets *successor_hash to 0 for the sink, and otherwise
 * to the snapshot's hash, or to 1 without snapshots. */
static gs_symbol probe_input(gs_sifter *self, const gs_checkpoint *from, gs_symbol input,
                             uint64_t *successor_hash) {
    gs_target *target = self->base.target;
    gs_target_restore_checkpoint(target, from);
    gs_symbol output = gs_target_step(target, input);
    *successor_hash = !gs_target_is_halted(target);
    if (*successor_hash && target->capabilities.can_hash_state)
        *successor_hash = hash_snapshot(self->successor_checkpoint =
                                            gs_target_save_checkpoint(target, self->successor_checkpoint));
    return output;
}

static gs_state allocate_state(gs_sifter *self, gs_checkpoint *checkpoint, gs_access_node access_node) {
    gs_push(self->base.access.nodes, access_node);
    gs_push(self->checkpoints, checkpoint);
    gs_state state = gs_mealy_add_state(self->base.hypothesis);
    gs_resize(self->positions, self->base.hypothesis->edges.count);
    return state;
}

static gs_state get_or_add_sink(gs_sifter *self) {
    if (self->tree.nodes.at[GS_DT_SINK].state == GS_ABSENT) {
        gs_state state = allocate_state(self, nullptr, (gs_access_node){GS_ABSENT, GS_ABSENT, GS_ABSENT});
        gs_dt_set_leaf_state(&self->tree, GS_DT_SINK, state);
        for (gs_symbol input = 0; input < self->base.hypothesis->input_count; input++) {
            gs_mealy_set(self->base.hypothesis, state, input, state, GS_HALTED);
            pin_transition(self, gs_sifter_get_transition_index(self, state, input), state);
        }
    }
    return self->tree.nodes.at[GS_DT_SINK].state;
}

/* Returns true if `input` leaves `state` unchanged, except for memory that every following step overwrites.
 * The state's row must be in self->outputs and self->successor_hashes. */
static bool is_no_op(gs_sifter *self, gs_state state, gs_symbol input) {
    gs_target *target = self->base.target;
    gs_target_restore_checkpoint(target, self->checkpoints.at[state]);
    gs_target_step(target, input);
    self->no_op_checkpoint = gs_target_save_checkpoint(target, self->no_op_checkpoint);
    for (gs_symbol next_input = 0; next_input < self->base.hypothesis->input_count; next_input++) {
        uint64_t successor_hash = 0;
        if (gs_sifter_is_target_stopped(self) ||
            probe_input(self, self->no_op_checkpoint, next_input, &successor_hash) !=
                self->outputs.at[next_input] ||
            successor_hash != self->successor_hashes.at[next_input])
            return false;
    }
    return !gs_sifter_is_target_stopped(self);
}

/* Pins the transitions of `state` whose successor snapshots determine, and opens the others. */
static void classify_transitions(gs_sifter *self, gs_state state) {
    uint64_t no_op_hash = 0; /* a successor hash known to be equivalent to `state` */
    for (gs_symbol input = 0;
         input < self->base.hypothesis->input_count && !gs_sifter_is_target_stopped(self); input++) {
        uint32_t transition = gs_sifter_get_transition_index(self, state, input);
        uint64_t successor_hash = self->successor_hashes.at[input];
        if (successor_hash == 0)
            continue;
        gs_state known_state = gs_map_get(&self->state_by_snapshot_hash, successor_hash);
        if (known_state != GS_ABSENT) {
            pin_transition(self, transition, known_state);
        } else if (self->base.target->capabilities.can_hash_state &&
                   (successor_hash == no_op_hash || is_no_op(self, state, input))) {
            no_op_hash = successor_hash;
            pin_transition(self, transition, state);
            gs_push(self->conditional_pins, transition);
        } else {
            gs_sifter_open_transition(self, transition, GS_DT_LIVE);
        }
    }
}

void gs_sifter_add_query(gs_words *batch, const gs_checkpoint *from, const gs_symbol *word, size_t length) {
    gs_word full_word = {};
    gs_checkpoint_append_word(from, &full_word);
    gs_word_append(&full_word, word, length);
    gs_push(*batch, full_word);
}

void gs_sifter_prefetch_batch(gs_sifter *self, gs_words *batch) {
    gs_target_prefetch_batch(self->base.target, batch->at, batch->count);
    gs_words_free(batch);
}

static void check_transition_limit(gs_sifter *self, size_t state_count, size_t input_count) {
    if ((state_count + 1) * input_count > GS_MAX_TRANSITION_COUNT) /* a sink may be added too */
        gs_target_set_error(self->base.target, "the model has reached the limit of %d transitions",
                            GS_MAX_TRANSITION_COUNT);
}

static gs_access_node make_access_node(const gs_sifter *self, uint32_t access_transition) {
    if (access_transition == GS_ABSENT)
        return (gs_access_node){GS_ABSENT, GS_ABSENT, 0};
    uint32_t input_count = self->base.hypothesis->input_count;
    gs_state parent = access_transition / input_count;
    return (gs_access_node){parent, access_transition % input_count,
                            self->base.access.nodes.at[parent].depth + 1};
}

gs_state gs_sifter_add_state(gs_sifter *self, uint32_t access_transition) {
    gs_target *target = self->base.target;
    gs_mealy *hypothesis = self->base.hypothesis;
    uint32_t input_count = hypothesis->input_count;
    check_transition_limit(self, (size_t)hypothesis->state_count + 1, input_count);
    gs_checkpoint *checkpoint = gs_target_save_checkpoint(target, nullptr);
    if (target->parallelism > 1) {
        gs_words batch = {};
        for (gs_symbol input = 0; input < input_count; input++)
            gs_sifter_add_query(&batch, checkpoint, &input, 1);
        gs_sifter_prefetch_batch(self, &batch);
    }
    gs_reserve(self->outputs, input_count);
    gs_reserve(self->successor_hashes, input_count);
    for (gs_symbol input = 0; input < input_count && !gs_sifter_is_target_stopped(self); input++)
        self->outputs.at[input] = probe_input(self, checkpoint, input, &self->successor_hashes.at[input]);
    if (gs_sifter_is_target_stopped(self)) {
        gs_checkpoint_destroy(checkpoint);
        return GS_ABSENT;
    }
    gs_state state = allocate_state(self, checkpoint, make_access_node(self, access_transition));
    for (gs_symbol input = 0; input < input_count; input++) {
        gs_state to = self->successor_hashes.at[input] ? state : get_or_add_sink(self);
        gs_mealy_set(hypothesis, state, input, to, self->outputs.at[input]);
        self->positions.at[gs_sifter_get_transition_index(self, state, input)].node = GS_ABSENT;
    }
    if (access_transition != GS_ABSENT)
        pin_transition(self, access_transition, state);
    if (target->capabilities.can_hash_state)
        gs_map_put(&self->state_by_snapshot_hash, hash_snapshot(checkpoint), state);
    classify_transitions(self, state);
    return state;
}

uint64_t gs_sifter_query_successor_label(gs_sifter *self, uint32_t transition, const gs_symbol *word,
                                         size_t length) {
    const gs_mealy *hypothesis = self->base.hypothesis;
    gs_reserve(self->outputs, length);
    gs_target_restore_checkpoint(self->base.target,
                                 self->checkpoints.at[transition / hypothesis->input_count]);
    gs_target_run_inputs(self->base.target, word, length, self->outputs.at);
    if (self->outputs.at[0] != hypothesis->edges.at[transition].output)
        gs_sifter_report_inconsistency(self, transition / hypothesis->input_count, word, 1);
    return gs_dt_compute_label(self->outputs.at + 1, length - 1);
}

gs_state gs_sifter_promote_transition(gs_sifter *self, uint32_t transition) {
    uint32_t input_count = self->base.hypothesis->input_count;
    gs_symbol input = transition % input_count;
    gs_sifter_query_successor_label(self, transition, &input, 1);
    if (gs_target_is_halted(self->base.target))
        gs_sifter_report_inconsistency(self, transition / input_count, &input, 1);
    return gs_sifter_is_target_stopped(self) ? GS_ABSENT : gs_sifter_add_state(self, transition);
}

/* Queries `input` from every state, into self->outputs and self->successor_hashes. */
static void probe_column(gs_sifter *self, gs_symbol input) {
    size_t state_count = self->checkpoints.count;
    if (self->base.target->parallelism > 1) {
        gs_words batch = {};
        for (gs_state state = 0; state < state_count && gs_learner_poll_target(&self->base, 1); state++)
            if (self->checkpoints.at[state])
                gs_sifter_add_query(&batch, self->checkpoints.at[state], &input, 1);
        gs_sifter_prefetch_batch(self, &batch);
    }
    gs_reserve(self->outputs, state_count);
    gs_reserve(self->successor_hashes, state_count);
    for (gs_state state = 0; state < state_count && !gs_sifter_is_target_stopped(self); state++) {
        const gs_checkpoint *checkpoint = self->checkpoints.at[state];
        self->successor_hashes.at[state] = 0;
        self->outputs.at[state] =
            checkpoint ? probe_input(self, checkpoint, input, &self->successor_hashes.at[state]) : GS_HALTED;
    }
}

/* Adds an input to the hypothesis, and renumbers the transitions. The caller sets the new outputs. */
static void extend_transition_tables(gs_sifter *self) {
    assert(self->blocks.count == 0 && self->open_transitions.count == 0);
    gs_mealy *hypothesis = self->base.hypothesis;
    gs_symbol new_input = hypothesis->input_count;
    for (size_t i = 0; i < self->conditional_pins.count; i++) {
        uint32_t transition = self->conditional_pins.at[i];
        self->positions.at[transition].node = self->tree.leaves.at[transition / new_input];
    }
    self->conditional_pins.count = 0;
    for (size_t i = 0; i < self->tree.nodes.count; i++)
        self->tree.nodes.at[i].first_incoming = GS_ABSENT;
    gs_mealy_add_input(hypothesis);
    gs_resize(self->positions, hypothesis->edges.count);
    for (uint32_t transition = (uint32_t)self->positions.count; transition-- > 0;) {
        gs_state state = transition / hypothesis->input_count;
        bool is_new = transition % hypothesis->input_count == new_input;
        self->positions.at[transition].node =
            is_new ? GS_ABSENT : self->positions.at[transition - state].node;
        gs_sifter_link_transition(self, transition);
    }
}

void gs_sifter_add_input(gs_sifter *self) {
    gs_mealy *hypothesis = self->base.hypothesis;
    gs_symbol new_input = hypothesis->input_count;
    check_transition_limit(self, hypothesis->state_count, (size_t)new_input + 1);
    probe_column(self, new_input);
    if (!gs_learner_poll_target(&self->base, hypothesis->edges.count))
        return;
    extend_transition_tables(self);
    for (gs_state state = 0, state_count = hypothesis->state_count; state < state_count; state++) {
        bool is_live = self->successor_hashes.at[state] != 0;
        gs_mealy_set(hypothesis, state, new_input, is_live ? state : get_or_add_sink(self),
                     self->outputs.at[state]);
        if (is_live)
            gs_sifter_open_transition(self, gs_sifter_get_transition_index(self, state, new_input),
                                      GS_DT_LIVE);
    }
}
