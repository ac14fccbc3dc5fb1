/* Selects the messages whose comparisons are traced. They come from the mutants of the other operators, so
 * they are sent in states that are drawn by energy, or that the fuzzer's corpus reaches. */
#include "plugin/mutator/mutator_internal.h"

enum {
    MAX_SUFFIX_LENGTH = 4,   /* a target may store a message and compare it at a later step */
    STAGES_PER_SUFFIX = 4,   /* on average, one stage of this many has a suffix */
    STAGES_PER_ORIGINAL = 2, /* and one of this many traces a declared input, which is well-formed */
    /* A longer mutated message, or one after a longer prefix, is traced proportionally less often. */
    MAX_SHORT_MESSAGE_BYTES = 128,
    MAX_SHORT_PREFIX_BYTES = 512,
};

/* Returns the index of a random transient message of the child, or its length if it has none. */
static uint32_t draw_transient_index(gs_mutator *mutator) {
    uint32_t selected_index = mutator->child.length;
    for (uint32_t index = 0, transient_count = 0; index < mutator->child.length; index++)
        if ((mutator->child.symbols[index] & GS_MUTANT_TRANSIENT_FLAG) &&
            gs_random_draw_one_in(&mutator->random, ++transient_count))
            selected_index = index;
    return selected_index;
}

static gs_record draw_message(gs_mutator *mutator, uint32_t transient_symbol) {
    const gs_shared_model *model = mutator->context.model_reader.model;
    gs_record transient = gs_mutation_context_get_record(&mutator->context, transient_symbol);
    gs_record message = {};
    if (gs_random_draw_one_in(&mutator->random, STAGES_PER_ORIGINAL) ||
        gs_random_draw_below(&mutator->random, transient.size) >= MAX_SHORT_MESSAGE_BYTES)
        message = gs_shared_model_get_message(
            model, gs_random_draw_below(&mutator->random, model->header.declared_input_count));
    return message.data ? message : transient;
}

/* Returns the position after the next record_count records, or the end of the bytes. */
static const uint8_t *skip_records(gs_decoder *decoder, uint32_t record_count) {
    for (gs_record record; record_count > 0 && gs_decode_record(decoder, &record);)
        record_count--;
    return decoder->cursor;
}

void gs_mutator_start_stage_if_due(gs_mutator *mutator, gs_byte_view encoded_child) {
    if (!gs_comparison_stage_is_due(mutator->comparison_stage))
        return;
    uint32_t index = draw_transient_index(mutator);
    if (index == mutator->child.length)
        return;
    gs_decoder decoder =
        gs_decoder_create(&mutator->context.model_reader.codec, encoded_child.data, encoded_child.size);
    gs_traced_word word = {.prefix = encoded_child.data,
                           .message = draw_message(mutator, mutator->child.symbols[index]),
                           .state = mutator->child.states[index]};
    word.prefix_size = (size_t)(skip_records(&decoder, index) - word.prefix);
    if (gs_random_draw_below(&mutator->random, word.prefix_size) >= MAX_SHORT_PREFIX_BYTES)
        return;
    word.suffix = skip_records(&decoder, 1);
    if (gs_random_draw_one_in(&mutator->random, STAGES_PER_SUFFIX))
        word.suffix_size = (size_t)(skip_records(&decoder, MAX_SUFFIX_LENGTH) - word.suffix);
    gs_comparison_stage_start(mutator->comparison_stage, &word);
}
