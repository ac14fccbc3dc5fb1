/* A word under mutation, with the model state before each symbol. Depends only on libc. */
#ifndef GS_PLUGIN_MUTATOR_MUTANT_H
#define GS_PLUGIN_MUTATOR_MUTANT_H

#include "plugin/shared_model/model_reader.h"

/* Set in a symbol that is not an input of the model. The other bits index gs_mutation_context.transients. */
#define GS_MUTANT_TRANSIENT_FLAG (1U << 31)

enum {
    GS_MAX_MUTANT_LENGTH = 1 << 16,          /* symbols; a longer input is truncated */
    GS_MAX_MUTANT_TRANSIENT_COUNT = 1 << 12, /* further messages decode as their declared input */
};

typedef struct gs_mutant {
    uint32_t length;
    uint32_t symbols[GS_MAX_MUTANT_LENGTH];
    uint32_t states[GS_MAX_MUTANT_LENGTH + 1]; /* a terminal input is treated as a self-loop */
} gs_mutant;

/* The model and transient messages that the symbols of a mutant refer to. Reloading the model invalidates all
 * mutants. */
typedef struct gs_mutation_context {
    gs_model_reader model_reader;
    uint32_t transient_count;
    gs_record transients[GS_MAX_MUTANT_TRANSIENT_COUNT]; /* payloads are borrowed */
} gs_mutation_context;

/* Returns the symbol for record, which must have a payload. */
uint32_t gs_mutation_context_intern_record(gs_mutation_context *context, const gs_record *record);
/* Returns the record for symbol, with an explicit payload if the input has one. */
gs_record gs_mutation_context_get_record(const gs_mutation_context *context, uint32_t symbol);

/* A transient message is assumed to behave like the declared input that carries it. */
static inline gs_shared_model_edge gs_mutation_context_get_edge(const gs_mutation_context *context,
                                                                uint32_t state, uint32_t symbol) {
    uint32_t input = symbol & GS_MUTANT_TRANSIENT_FLAG
                         ? context->transients[symbol & ~GS_MUTANT_TRANSIENT_FLAG].input
                         : symbol;
    return gs_shared_model_get_edge(context->model_reader.model, state, input);
}

/* Appends symbol, whose transition is edge. mutant->length must be less than GS_MAX_MUTANT_LENGTH. */
static inline void gs_mutant_push_symbol(gs_mutant *mutant, const gs_mutation_context *context,
                                         uint32_t symbol, gs_shared_model_edge edge) {
    uint32_t index = mutant->length++;
    mutant->symbols[index] = symbol;
    mutant->states[index + 1] = edge.to & GS_SHARED_MODEL_TERMINAL_FLAG
                                    ? mutant->states[index]
                                    : gs_shared_model_decode_state(context->model_reader.model, edge.to);
}

/* bytes must outlive mutant. */
void gs_mutant_decode(gs_mutant *mutant, gs_mutation_context *context, const uint8_t *bytes, size_t size);
/* Writes the magic prefix and as many complete records as fit in capacity. Returns the size written. */
size_t gs_mutant_encode(const gs_mutant *mutant, const gs_mutation_context *context, uint8_t *output,
                        size_t capacity);

#endif
