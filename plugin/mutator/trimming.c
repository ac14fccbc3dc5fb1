/* Symbol-level trimming: removes all self-loops of the model at once, then gaps of decreasing length,
 * starting from the end. */
#include "plugin/mutator/mutator_internal.h"

#include <string.h>

enum { MAX_CANDIDATE_COUNT = 64 };

static void build_candidate(gs_mutator *mutator) {
    const gs_trim_state *trim_state = &mutator->trim_state;
    const gs_mutant *parent = &mutator->parent;
    mutator->child.length = 0;
    for (uint32_t i = 0; i < parent->length; i++) {
        bool is_dropped =
            trim_state->gap_length
                ? i >= trim_state->gap_start && i - trim_state->gap_start < trim_state->gap_length
                : parent->states[i] == parent->states[i + 1] && i + 1 < parent->length &&
                      !(parent->symbols[i] & GS_MUTANT_TRANSIENT_FLAG);
        if (!is_dropped)
            mutator->child.symbols[mutator->child.length++] = parent->symbols[i];
    }
}

static bool advance_gap(gs_mutator *mutator) {
    gs_trim_state *trim_state = &mutator->trim_state;
    uint32_t parent_length = mutator->parent.length;
    if (trim_state->gap_start == 0) {
        trim_state->gap_length =
            (trim_state->gap_length && trim_state->gap_length < parent_length ? trim_state->gap_length
                                                                              : parent_length) /
            2;
        trim_state->gap_start = parent_length;
    }
    trim_state->gap_start -=
        trim_state->gap_length < trim_state->gap_start ? trim_state->gap_length : trim_state->gap_start;
    if (trim_state->gap_length == 0 || ++trim_state->candidate_count == MAX_CANDIDATE_COUNT)
        return false;
    build_candidate(mutator);
    return true;
}

bool gs_mutator_start_trim(gs_mutator *mutator, gs_byte_view input) {
    gs_mutator_load_parent(mutator, input);
    /* If input lacks the magic prefix, a candidate could be longer than input. */
    if (!gs_has_magic(input.data, input.size))
        return false;
    mutator->is_parent_cached = false;
    mutator->trim_state = (gs_trim_state){};
    build_candidate(mutator);
    return mutator->child.length < mutator->parent.length || advance_gap(mutator);
}

size_t gs_mutator_get_trim_candidate(gs_mutator *mutator, uint8_t *output, size_t capacity) {
    return gs_mutant_encode(&mutator->child, &mutator->context, output,
                            capacity < mutator->parent_size ? capacity : mutator->parent_size);
}

bool gs_mutator_advance_trim(gs_mutator *mutator, bool is_accepted) {
    if (is_accepted) {
        mutator->parent.length = mutator->child.length;
        memcpy(mutator->parent.symbols, mutator->child.symbols, mutator->child.length * sizeof(uint32_t));
    }
    return advance_gap(mutator);
}
