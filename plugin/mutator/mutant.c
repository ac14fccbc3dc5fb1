#include "plugin/mutator/mutant.h"

#include <string.h>

enum { BLOCK_LENGTH = 16 };

uint32_t gs_mutation_context_intern_record(gs_mutation_context *context, const gs_record *record) {
    uint32_t input = gs_shared_model_find_input(context->model_reader.model, record);
    if (input != GS_SHARED_MODEL_NONE)
        return input;
    if (context->transient_count == GS_MAX_MUTANT_TRANSIENT_COUNT)
        return record->input;
    context->transients[context->transient_count] = *record;
    return GS_MUTANT_TRANSIENT_FLAG | context->transient_count++;
}

gs_record gs_mutation_context_get_record(const gs_mutation_context *context, uint32_t symbol) {
    return symbol & GS_MUTANT_TRANSIENT_FLAG
               ? context->transients[symbol & ~GS_MUTANT_TRANSIENT_FLAG]
               : gs_shared_model_get_message(context->model_reader.model, symbol);
}

void gs_mutant_decode(gs_mutant *mutant, gs_mutation_context *context, const uint8_t *bytes, size_t size) {
    mutant->length = 0;
    gs_decoder decoder = gs_decoder_create(&context->model_reader.codec, bytes, size);
    for (gs_record record; mutant->length < GS_MAX_MUTANT_LENGTH && gs_decode_record(&decoder, &record);) {
        uint32_t symbol = record.data ? gs_mutation_context_intern_record(context, &record) : record.input;
        gs_mutant_push_symbol(mutant, context, symbol,
                              gs_mutation_context_get_edge(context, mutant->states[mutant->length], symbol));
    }
}

size_t gs_mutant_encode(const gs_mutant *mutant, const gs_mutation_context *context, uint8_t *output,
                        size_t capacity) {
    size_t size = gs_encode_magic(output, capacity);
    if (size == 0)
        return 0;
    uint32_t declared_input_count = context->model_reader.codec.input_count;
    uint32_t one_byte_limit =
        declared_input_count < GS_SHORT_INDEX_LIMIT ? declared_input_count : GS_SHORT_INDEX_LIMIT;
    uint32_t length = mutant->length;
    uint32_t i = 0;
    /* Most symbols encode to one byte. Fixed-size blocks let the compiler vectorize the loop. */
    for (; i + BLOCK_LENGTH <= length && size + BLOCK_LENGTH <= capacity;
         i += BLOCK_LENGTH, size += BLOCK_LENGTH) {
        uint8_t block[BLOCK_LENGTH];
        uint32_t has_multibyte_symbol = 0;
        for (size_t j = 0; j < BLOCK_LENGTH; j++) {
            has_multibyte_symbol |= mutant->symbols[i + j] >= one_byte_limit;
            block[j] = (uint8_t)mutant->symbols[i + j];
        }
        if (has_multibyte_symbol)
            break;
        memcpy(output + size, block, BLOCK_LENGTH);
    }
    for (; i < length && size < capacity; i++) {
        uint32_t symbol = mutant->symbols[i];
        if (symbol < one_byte_limit) {
            output[size++] = (uint8_t)symbol;
            continue;
        }
        gs_record record = symbol < declared_input_count ? (gs_record){.input = symbol}
                                                         : gs_mutation_context_get_record(context, symbol);
        size_t record_size = gs_encode_record(&record, output + size, capacity - size);
        if (record_size == 0)
            break;
        size += record_size;
    }
    return size;
}
