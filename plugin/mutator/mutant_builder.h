/* Builds mutator->child from left to right, so the model state is known wherever a symbol is appended. */
#ifndef GS_PLUGIN_MUTATOR_MUTANT_BUILDER_H
#define GS_PLUGIN_MUTATOR_MUTANT_BUILDER_H

#include "plugin/mutator/mutator_internal.h"

enum { GS_MAX_WALK_LENGTH_LOG2 = 6 }; /* a random walk has up to 2^this symbols */

static inline uint32_t draw_below(gs_mutator *mutator, uint32_t bound) {
    return gs_random_draw_below(&mutator->random, bound);
}

static inline uint32_t get_current_state(const gs_mutator *mutator) {
    return mutator->child.states[mutator->child.length];
}

/* A known hang costs the fuzzer as much as thousands of runs, so it is never allowed. */
static inline bool is_terminal_edge_allowed(const gs_mutator *mutator, gs_shared_model_edge terminal_edge) {
    return mutator->allow_terminal_inputs && terminal_edge.output_hash != mutator->hang_output_hash;
}

/* Returns false and omits symbol if the child is at max_length, or symbol is a disallowed terminal input. */
static inline bool append_symbol(gs_mutator *mutator, uint32_t symbol) {
    gs_shared_model_edge edge =
        gs_mutation_context_get_edge(&mutator->context, get_current_state(mutator), symbol);
    if (mutator->child.length >= mutator->max_length ||
        ((edge.to & GS_SHARED_MODEL_TERMINAL_FLAG) && !is_terminal_edge_allowed(mutator, edge)))
        return false;
    gs_mutant_push_symbol(&mutator->child, &mutator->context, symbol, edge);
    return true;
}

/* Ensures that a full-length walk fits after a prefix of length symbols. */
void gs_mutator_raise_max_length(gs_mutator *mutator, uint32_t length);

/* These initialize the child, and set start_state to the state that it reaches. */
void gs_mutator_copy_parent_prefix(gs_mutator *mutator, uint32_t length);
/* The state is sampled by energy. */
void gs_mutator_copy_access_sequence(gs_mutator *mutator);

/* Repeats the last cycle_length symbols of the child until it has end_length, which must not exceed
 * max_length, or until a symbol is a disallowed terminal input. */
void gs_mutator_repeat_suffix(gs_mutator *mutator, uint32_t cycle_length, uint32_t end_length);

#endif
