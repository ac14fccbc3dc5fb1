#include "learner/sifter_validator.h"

#ifdef GS_VALIDATE
#include <assert.h>

static constexpr size_t VALIDATED_ITEMS_PER_WORK_UNIT = 2;

/* Returns the number of transitions in the incoming list of `block_root` that are not pinned. */
static size_t validate_incoming_list(const gs_sifter *self, uint32_t block_root) {
    size_t positioned_count = 0, list_length = 0;
    for (uint32_t transition = self->tree.nodes.at[block_root].first_incoming; transition != GS_ABSENT;
         transition = self->positions.at[transition].next_transition) {
        list_length++;
        assert(list_length <= self->positions.count);
        uint32_t node_index = self->positions.at[transition].node;
        if (node_index == GS_ABSENT)
            continue;
        const gs_dt_node *node = &self->tree.nodes.at[node_index];
        assert(node->block_root == block_root);
        assert(node->suffix ? node->is_temporary
                            : self->base.hypothesis->edges.at[transition].to == node->state);
        positioned_count++;
    }
    return positioned_count;
}

static void validate_positions(const gs_sifter *self) {
    gs_dt_list nodes = {};
    gs_dt_list_block(&self->tree, GS_DT_LIVE, &nodes);
    size_t listed_count = 0, positioned_count = 0, block_count = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        const gs_dt_node *node = &self->tree.nodes.at[nodes.at[i]];
        if (node->block_root != nodes.at[i])
            continue;
        listed_count += validate_incoming_list(self, nodes.at[i]);
        block_count += node->is_temporary;
    }
    gs_release(nodes);
    for (size_t i = 0; i < self->positions.count; i++)
        positioned_count += self->positions.at[i].node != GS_ABSENT;
    assert(listed_count == positioned_count && self->open_transitions.count == 0);
    assert(block_count == self->blocks.count);
    for (size_t i = 0; i < self->blocks.count; i++) {
        const gs_dt_node *node = &self->tree.nodes.at[self->blocks.at[i]];
        assert(node->suffix && node->is_temporary && node->block_root == self->blocks.at[i]);
    }
}

static void validate_states(const gs_sifter *self) {
    const gs_mealy *hypothesis = self->base.hypothesis;
    assert(self->checkpoints.count == hypothesis->state_count &&
           self->tree.leaves.count == hypothesis->state_count);
    assert(self->positions.count == hypothesis->edges.count);
    for (gs_state state = 0; state < hypothesis->state_count; state++)
        assert(self->tree.leaves.at[state] == GS_DT_SINK ? gs_mealy_is_halted(hypothesis, state)
                                                         : self->checkpoints.at[state] != nullptr);
    for (size_t i = 0; i < self->conditional_pins.count; i++) {
        uint32_t transition = self->conditional_pins.at[i];
        assert(self->positions.at[transition].node == GS_ABSENT);
        assert(hypothesis->edges.at[transition].to == transition / hypothesis->input_count);
    }
}

void gs_sifter_validate_if_due(gs_sifter *self) {
    const gs_target *target = self->base.target;
    if (gs_target_is_stopped(target) || target->work_units < self->next_validation_work_units)
        return;
    self->next_validation_work_units =
        target->work_units + (self->positions.count + self->tree.nodes.count) / VALIDATED_ITEMS_PER_WORK_UNIT;
    gs_dt_validate(&self->tree);
    validate_states(self);
    validate_positions(self);
}
#endif
