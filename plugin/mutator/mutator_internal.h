/* The definition of gs_mutator, private to plugin/mutator/. */
#ifndef GS_PLUGIN_MUTATOR_MUTATOR_INTERNAL_H
#define GS_PLUGIN_MUTATOR_MUTATOR_INTERNAL_H

#include "base/libc/limits.h"
#include "plugin/mutator/comparison_stage.h"
#include "plugin/mutator/import_queue.h"
#include "plugin/mutator/model_search.h"
#include "plugin/mutator/mutant.h"
#include "plugin/mutator/mutator.h"

enum { GS_MAX_PARENT_BYTES = 1 << 20 }; /* a larger input is truncated */

typedef struct gs_trim_state {
    uint32_t gap_start, gap_length; /* symbols to remove; if gap_length is 0, the model's self-loops */
    unsigned candidate_count;
} gs_trim_state;

struct gs_mutator {
    gs_mutation_context context;
    gs_import_queue import_queue;
    gs_comparison_stage *comparison_stage; /* nullptr unless comparisons are traced */
    gs_random random;
    gs_havoc_function *havoc;
    bool has_payloads;         /* at least one input has a payload */
    uint32_t hang_output_hash; /* hash of GS_HANG_LABEL */
    const char *operator_name;

    /* A fuzzer requests many mutants of one parent, so the decoded parent is cached. */
    gs_mutant parent;
    bool is_parent_cached;
    size_t parent_size;
    uint32_t parent_transient_count;
    uint8_t parent_bytes[GS_MAX_PARENT_BYTES];

    /* State of the current mutation. */
    gs_mutant child, other;
    gs_byte_view other_bytes;
    uint32_t start_state;         /* where the child leaves its prefix; it is charged for the execution */
    uint32_t max_length;          /* of child, in symbols */
    uint32_t rejected_input_rate; /* out of 256: probability that a walk takes a rejected input */
    bool allow_terminal_inputs;   /* child may contain inputs that end the run in the model */
    uint8_t message_buffer[GS_MAX_MESSAGE_BYTES];

    int64_t loop_budget_steps; /* the loop operator is due while this is positive */
    gs_model_search outward_search, return_search;

    gs_trim_state trim_state;
};

void gs_mutator_load_parent(gs_mutator *mutator, gs_byte_view parent);
/* Builds mutator->child with a random operator, and returns the name of that operator. */
const char *gs_mutator_apply_operator(gs_mutator *mutator);
/* May start a comparison stage on a message of mutator->child, which encoded_child encodes. */
void gs_mutator_start_stage_if_due(gs_mutator *mutator, gs_byte_view encoded_child);

#endif
