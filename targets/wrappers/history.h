/* A wrapper that remembers the earliest output of each word and how often it was given, and reports an
 * inconsistency when a later execution contradicts it. Unlike the cache it answers no query, so it also sees
 * a change in a target that has no cache. It sits below the cache and above the voting wrapper.
 *
 * Every execution is compared with the history. Its size is bounded, so on a cheap target only queries extend
 * it: a model rests on those, and the tests and the explorer run far more words. */
#ifndef GS_TARGETS_WRAPPERS_HISTORY_H
#define GS_TARGETS_WRAPPERS_HISTORY_H

#include "targets/spec.h"
#include "targets/wrappers/output_histogram.h"

/* A contradiction that has not been diagnosed yet. */
typedef struct gs_conflict {
    gs_word word;
    gs_symbol later_output; /* of the word's last step */
} gs_conflict;

/* Owned by the wrapper. Outputs of findings have GS_TERMINAL_FLAG. */
typedef struct gs_history {
    gs_target *target;
    gs_tree *tree;
    GS_VECTOR(uint32_t) counts; /* by node: executions that gave its output; 0 while that is unknown */
    GS_VECTOR(gs_conflict) conflicts;
    gs_words audit_words;      /* observed on another instance, so the audit must repeat them */
    unsigned assumptions;      /* of that instance: a set of gs_assumption */
    gs_output_histogram noise; /* outputs that were measured as a minority */

    /* For the diagnosis of a lasting change. */
    gs_target_spec harness_spec; /* its path is NULL, unless that is a harness without --fresh */
    bool has_restartable_server; /* --server without --fresh */
    struct gs_change *change;    /* the change that stopped the target, or NULL */
} gs_history;

/* Inserts the wrapper, unless present. Checkpoints hold no snapshots from then on. */
gs_history *gs_target_enable_history(gs_target *target);
/* Returns NULL if the target has no history. */
gs_history *gs_target_find_history(const gs_target *target);
/* Returns the slot of the back end below the history, which may be assigned. The caller may run that back
 * end, and the next operation on the target is a reset. */
gs_backend **gs_history_expose_inner_backend(gs_history *history);

/* Records an execution that the wrapper did not see. Returns false, and adds a conflict, if it contradicts an
 * earlier one. */
bool gs_history_add_execution(gs_history *history, const gs_symbol *word, const gs_symbol *outputs,
                              size_t length);
/* Returns the node of `word`, or GS_ABSENT if its last output is unknown. */
uint32_t gs_history_find_word(const gs_history *history, const gs_symbol *word, size_t length);
/* Removes the conflicts on `word`, and adds those of their later outputs that were transient to the noise. */
void gs_history_resolve_conflicts(gs_history *history, const gs_word *word, const gs_word *majority_outputs);
/* Adds the outputs in the cache, which include those of an earlier process of a resumed run. */
void gs_history_import_cache(gs_history *history);
/* Adds the outputs of `word` to the cache, if there is one, so that they are saved with the run. */
void gs_history_export_word(const gs_history *history, const gs_word *word);
/* Removes the first output along `word` that `majority_outputs` does not confirm, and all that follow it,
 * from the history and the cache. Returns true if there was one. */
bool gs_history_withdraw_output(gs_history *history, const gs_word *word, const gs_word *majority_outputs);

#endif
