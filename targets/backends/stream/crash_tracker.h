/* Records the failures of a process tree as findings, and tracks which of them reproduce.
 *
 * A failure is recorded at once, without a word. A finding keeps its shortest word, so a word is added only
 * when it is known whether it reproduces the failure. */
#ifndef GS_TARGETS_BACKENDS_STREAM_CRASH_TRACKER_H
#define GS_TARGETS_BACKENDS_STREAM_CRASH_TRACKER_H

#include "targets/backends/stream/process/process_failure.h"
#include "targets/target.h"

typedef struct gs_crash_history {
    bool is_reproduced;   /* the finding's word has given it repeatedly */
    bool is_intermittent; /* a word has given it once, and not again */
    bool is_delayed;      /* it has occurred after the step that causes it */
    bool is_investigated; /* the word before an occurrence has been replayed */
} gs_crash_history;

/* Initialize with {}, and set `target`. */
typedef struct gs_crash_tracker {
    gs_target *target;
    GS_VECTOR(gs_crash_history) histories; /* by finding index */
    gs_map reproduction_counts;            /* by finding index and input */
} gs_crash_tracker;

/* Returns the index of the finding. */
uint32_t gs_crash_tracker_record_failure(gs_crash_tracker *tracker, const gs_process_failure *failure);
/* Truncates `word` before the first transient symbol that its owner has freed since it ran. Returns `word`.
 */
const gs_word *gs_crash_tracker_drop_freed_inputs(const gs_crash_tracker *tracker, gs_word *word);
/* Proposes the word that is most likely to give the finding, unless one is known to. */
void gs_crash_tracker_suggest_word(gs_crash_tracker *tracker, uint32_t finding_index, const gs_word *word);
/* Records that the last input of `word` gives the finding. */
void gs_crash_tracker_confirm_word(gs_crash_tracker *tracker, uint32_t finding_index, const gs_word *word);
/* Returns the number of consecutive runs in which `input` must give the finding, for that to be its output.
 */
unsigned gs_crash_tracker_get_required_run_count(const gs_crash_tracker *tracker, uint32_t finding_index,
                                                 gs_symbol input);
/* Returns a step result that borrows from the finding. */
gs_step_result gs_crash_tracker_get_step_result(const gs_crash_tracker *tracker, uint32_t finding_index);
void gs_crash_tracker_free(gs_crash_tracker *tracker);

#endif
