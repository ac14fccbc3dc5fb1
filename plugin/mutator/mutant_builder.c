#include "plugin/mutator/mutant_builder.h"

#include <string.h>

void gs_mutator_raise_max_length(gs_mutator *mutator, uint32_t length) {
    if (mutator->max_length < length + (1U << GS_MAX_WALK_LENGTH_LOG2))
        mutator->max_length = min_u32(length + (1U << GS_MAX_WALK_LENGTH_LOG2), GS_MAX_MUTANT_LENGTH);
}

void gs_mutator_copy_parent_prefix(gs_mutator *mutator, uint32_t length) {
    mutator->child.length = length;
    memcpy(mutator->child.symbols, mutator->parent.symbols, length * sizeof(uint32_t));
    memcpy(mutator->child.states, mutator->parent.states, (length + 1) * sizeof(uint32_t));
    mutator->start_state = get_current_state(mutator);
    gs_mutator_raise_max_length(mutator, length);
}

void gs_mutator_copy_access_sequence(gs_mutator *mutator) {
    const gs_shared_model *model = mutator->context.model_reader.model;
    gs_mutant *child = &mutator->child;
    uint32_t index = GS_MAX_MUTANT_LENGTH;
    uint32_t state = gs_shared_model_decode_state(
        model, model->state_samples[draw_below(mutator, model->header.sample_count)]);
    for (; state != 0 && index > 0;
         state = gs_shared_model_decode_state(model, model->access_nodes[state].parent)) {
        uint32_t input = model->access_nodes[state].input;
        child->states[index--] = state;
        child->symbols[index] = input < model->header.input_count ? input : 0;
    }
    child->length = state == 0 ? GS_MAX_MUTANT_LENGTH - index : 0;
    memmove(child->symbols, child->symbols + index, child->length * sizeof(uint32_t));
    memmove(child->states + 1, child->states + index + 1, child->length * sizeof(uint32_t));
    mutator->start_state = get_current_state(mutator);
    gs_mutator_raise_max_length(mutator, child->length);
}

void gs_mutator_repeat_suffix(gs_mutator *mutator, uint32_t cycle_length, uint32_t end_length) {
    gs_mutant *child = &mutator->child;
    uint32_t start = child->length;
    while (child->length < end_length &&
           (child->length < start + cycle_length ||
            get_current_state(mutator) != child->states[child->length - cycle_length]))
        if (!append_symbol(mutator, child->symbols[child->length - cycle_length]))
            return;
    /* The model states are now periodic too, so the remainder is copied. */
    for (uint32_t source_index = child->length - cycle_length; child->length < end_length;) {
        uint32_t copy_length = min_u32(child->length - source_index, end_length - child->length);
        memcpy(child->symbols + child->length, child->symbols + source_index, copy_length * sizeof(uint32_t));
        memcpy(child->states + child->length + 1, child->states + source_index + 1,
               copy_length * sizeof(uint32_t));
        child->length += copy_length;
    }
}
