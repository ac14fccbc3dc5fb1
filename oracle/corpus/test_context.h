/* Running a message on the target in several test contexts, to classify its behavior.
 *
 * A *test context* is a prefix that leads to a state, and a suffix that identifies the state after the
 * message. The first contexts, the *default contexts*, start in states of the hypothesis. The next one, the
 * *origin*, is from the word in which the message occurred. More can be added temporarily. Outcomes are
 * cached, so a repeated query runs the target once. */
#ifndef GS_ORACLE_CORPUS_TEST_CONTEXT_H
#define GS_ORACLE_CORPUS_TEST_CONTEXT_H

#include "model/splitting.h"
#include "oracle/oracle.h"

enum { GS_MAX_CONTEXT_SUFFIX_LENGTH = 24 }; /* symbols after the message */

typedef struct gs_test_context {
    gs_word prefix, suffix; /* the suffix is never empty */
    uint64_t hash;
} gs_test_context;

/* The outputs of the messages and the suffix. */
typedef struct gs_test_outcome {
    gs_symbol at[GS_MAX_CONTEXT_SUFFIX_LENGTH + 2];
    uint32_t count;
} gs_test_outcome;

/* Initialize with {.search = ...}. */
typedef struct gs_test_contexts {
    gs_search *search;
    GS_VECTOR(gs_test_context) items;
    bool has_timed_out;              /* a message hung; nothing runs until gs_test_contexts_set_origin */
    gs_symbol last_equivalent_input; /* the last match that was found with reflection ignored */

    /* Private. */
    uint64_t view_generation;
    uint32_t input_count;
    size_t default_count;             /* number of default contexts */
    gs_splitting_tree splitting_tree; /* of the view */
    gs_map cache_offsets;             /* hash of context and messages -> offset in cached_outputs */
    gs_word cached_outputs, prefix_outputs;
} gs_test_contexts;

/* Resets items to the default contexts, rebuilt if the view has changed, and the context of word around
 * position. */
void gs_test_contexts_set_origin(gs_test_contexts *contexts, const gs_word *word, size_t position);
/* For each prefix, adds contexts whose suffixes separate the view's state after input from all its other
 * states. */
void gs_test_contexts_add_identifiers(gs_test_contexts *contexts, gs_symbol input);
/* Removes the contexts from first_index on, except kept_index, which may be out of range. */
void gs_test_contexts_remove_from(gs_test_contexts *contexts, size_t first_index, size_t kept_index);
/* Runs up to two messages in the context at context_index. */
gs_test_outcome gs_test_contexts_run_messages(gs_test_contexts *contexts, size_t context_index,
                                              const gs_message *messages, size_t message_count);
/* Returns the output at step_index for one message, and runs only the steps up to that index. */
gs_symbol gs_test_contexts_query_output(gs_test_contexts *contexts, size_t context_index,
                                        const gs_message *message, size_t step_index);
void gs_test_contexts_free(gs_test_contexts *contexts);

/* Returns true after a timeout or once the target has stopped. Outcomes are then invalid. */
static inline bool gs_test_contexts_is_aborted(const gs_test_contexts *contexts) {
    return contexts->has_timed_out || gs_target_is_stopped(contexts->search->target);
}

#endif
