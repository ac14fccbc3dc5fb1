/* Runs one word, and records its outputs, edge coverage and model states for the corpus tools. */
#ifndef GS_CORPUS_TOOLS_OBSERVER_H
#define GS_CORPUS_TOOLS_OBSERVER_H

#include "corpus_tools/stream.h"
#include "targets/target.h"

typedef struct gs_edge_hits {
    uint32_t edge;
    uint8_t hit_count;
} gs_edge_hits;

/* Initialize with {.target = ..., .model = ...}. model may be NULL, and shares the target's name tables. */
typedef struct gs_observer {
    gs_target *target;
    const gs_mealy *model;

    bool may_assume_timeouts; /* once the target has timed out often */

    /* Results for the last word. */
    gs_word outputs;        /* up to its end or its finding */
    uint32_t finding_index; /* in target->findings, of the step that ended the word; or GS_ABSENT */
    bool has_timed_out;
    bool is_timeout_assumed; /* the last step was ended early, and its output is unknown */
    /* The target's findings from this index on are new. They include any that ended no step, such as a
     * server's crash after the word. */
    uint32_t first_new_finding_index;
    GS_VECTOR(gs_edge_hits) edges;
    GS_VECTOR(gs_state) states; /* of model: the initial state, and one for each matching step */
    bool has_mismatch; /* at the next step; if false, that step is absent or has no transition in model */

    /* Private. */
    uint32_t known_finding_count;
    uint64_t timeout_count;
    bool is_target_reset;
} gs_observer;

/* Returns a copy of model over the name tables of target, which gains the model's alphabet extensions. */
gs_mealy *gs_mealy_adapt_to_target(const gs_mealy *model, gs_target *target, gs_fault *fault);
/* The same for a model that may be partial. An input of target that it lacks has no transitions. */
gs_mealy *gs_mealy_adapt_partial_to_target(const gs_mealy *model, gs_target *target, gs_fault *fault);

/* These fail if the target is stopped before the word has ended. */
bool gs_observer_run_word(gs_observer *observer, const gs_word *word, gs_fault *fault);
/* Runs the last word again with the full timeout, if is_timeout_assumed. */
bool gs_observer_verify_timeout(gs_observer *observer, const gs_word *word, gs_fault *fault);
/* Runs entry. One that logs outputs has the full timeout. */
bool gs_observer_run_entry(gs_observer *observer, const gs_corpus_entry *entry, gs_fault *fault);
/* Fails if entry, which ran last, logs an output that the target did not give. */
bool gs_observer_check_logged_outputs(const gs_observer *observer, const gs_corpus_entry *entry,
                                      gs_fault *fault);
void gs_observer_free(gs_observer *observer);

#endif
