/* The sifter's table of transitions: it adds a row for each state and a column for each input, with the
 * target's outputs. It leaves new transitions pinned or open, and sifts none. */
#ifndef GS_LEARNER_SIFTER_TABLE_H
#define GS_LEARNER_SIFTER_TABLE_H

#include "learner/sifter.h"

static inline bool gs_sifter_is_target_stopped(const gs_sifter *self) {
    return gs_target_is_stopped(self->base.target);
}

static inline uint32_t gs_sifter_get_transition_index(const gs_sifter *self, gs_state state,
                                                      gs_symbol input) {
    return state * self->base.hypothesis->input_count + input;
}

static inline void gs_sifter_set_successor(gs_sifter *self, uint32_t transition, gs_state to) {
    self->base.hypothesis->edges.at[transition].to = to;
    self->base.hypothesis->revision++;
}

static inline void gs_sifter_open_transition(gs_sifter *self, uint32_t transition, uint32_t node) {
    self->positions.at[transition].node = node;
    gs_push(self->open_transitions, transition);
}

/* Returns NULL if `transition` is pinned. */
static inline const gs_dt_node *gs_sifter_get_transition_node(const gs_sifter *self, uint32_t transition) {
    uint32_t node = self->positions.at[transition].node;
    return node == GS_ABSENT ? nullptr : &self->tree.nodes.at[node];
}

/* Puts `transition` into the incoming list of its node, unless it is pinned. */
void gs_sifter_link_transition(gs_sifter *self, uint32_t transition);
/* Appends the word of `from`, followed by `word`, to `batch`. */
void gs_sifter_add_query(gs_words *batch, const gs_checkpoint *from, const gs_symbol *word, size_t length);
/* Frees `batch`. */
void gs_sifter_prefetch_batch(gs_sifter *self, gs_words *batch);
/* Adds the target's current state to the hypothesis, with all its outputs, and pins `access_transition` to it
 * unless that is GS_ABSENT. Returns GS_ABSENT if the target stops before the outputs are known. */
gs_state gs_sifter_add_state(gs_sifter *self, uint32_t access_transition);
/* Returns the label of `word`, which starts with the input of `transition`, excluding that input's output. */
uint64_t gs_sifter_query_successor_label(gs_sifter *self, uint32_t transition, const gs_symbol *word,
                                         size_t length);
/* Adds the successor of `transition` as a new state. Returns GS_ABSENT if the target stops. */
gs_state gs_sifter_promote_transition(gs_sifter *self, uint32_t transition);
/* Adds the target's next input to the hypothesis. Requires that every transition is closed. */
void gs_sifter_add_input(gs_sifter *self);

#endif
