/* The implementation of a gs_target: a back end that runs a system, or a wrapper around another back end. */
#ifndef GS_TARGETS_BACKEND_H
#define GS_TARGETS_BACKEND_H

#include "model/word.h"
#include "targets/host/host.h"

/* Set in the output of a terminal step, which ends the execution. Visible only to back ends and the
 * observation tree. */
#define GS_TERMINAL_FLAG (1U << 31)

/* A step_index for get_feedback, with snapshots: selects the values in the current state. */
#define GS_FEEDBACK_CURRENT_STATE SIZE_MAX

/* The instrumentation data of one step. */
typedef struct gs_step_feedback {
    uint64_t store_path_hash; /* a hash of the code locations of the step's stores */
    const int32_t *values;    /* memory words after the step; an index always denotes the same word */
    uint32_t value_count;
} gs_step_feedback;

typedef struct gs_backend gs_backend;

/* A back end that runs the system updates target->reset_count and target->step_count, and reports failures
 * with gs_target_set_error. Members marked optional may be NULL. */
typedef struct gs_backend_ops {
    void (*reset)(gs_backend *backend);
    /* Runs `inputs` from the current state, and returns the number executed. Stops after an output with
     * GS_TERMINAL_FLAG (from gs_target_end_execution), after an output that differs from `expected`
     * (which may be NULL), or on failure. If `outputs` is NULL, the word is known not to be terminal, and the
     * back end may defer execution until the next call. */
    size_t (*run)(gs_backend *backend, const gs_symbol *inputs, size_t count, const gs_symbol *expected,
                  gs_symbol *outputs);
    void (*destroy)(gs_backend *backend);

    /* Optional, all or none: snapshots. A restore counts as one reset. */
    size_t (*get_snapshot_size)(gs_backend *backend);
    void (*save_snapshot)(gs_backend *backend, void *snapshot);
    void (*restore_snapshot)(gs_backend *backend, const void *snapshot);

    /* Optional: feedback of step `step_index` of the last run. Recorded only while
     * target->is_recording_feedback is set. */
    gs_step_feedback (*get_feedback)(gs_backend *backend, size_t step_index);
    /* Optional, with snapshots: the comparisons that `input` executes after `word`, or after the previous
     * call's word if `word` is NULL. Does not change the current state. */
    const gs_comparison *(*trace_comparisons)(gs_backend *backend, const gs_word *word, gs_symbol input,
                                              size_t *count);
    /* Optional: edge counters, which accumulate until the caller clears them. */
    uint8_t *(*get_coverage)(gs_backend *backend, size_t *size);
    /* Optional: runs `words` in parallel, each from a reset, because they will be queried soon. */
    void (*prefetch)(gs_backend *backend, const gs_word *words, size_t count);
    /* Optional, in the innermost back end: see gs_target_verify_assumptions, gs_target_begin_sharing and
     * gs_target_end_sharing. */
    void (*verify_assumptions)(gs_backend *backend, const gs_mealy *model);
    void (*begin_sharing)(gs_backend *backend);
    bool (*end_sharing)(gs_backend *backend);
} gs_backend_ops;

/* The first member of every back end. */
struct gs_backend {
    const gs_backend_ops *ops;
    gs_target *target;
    gs_backend *inner; /* the wrapped back end; the target destroys it */
};

/* Returns true if `output` is terminal or differs from expected[step_index]. */
static inline bool gs_should_stop_run(gs_symbol output, const gs_symbol *expected, size_t step_index) {
    return (output & GS_TERMINAL_FLAG) || (expected && output != expected[step_index]);
}

#endif
