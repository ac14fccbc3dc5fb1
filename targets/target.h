/* A target: the one handle through which learners and oracles run a system.
 *
 * The target tracks the word that led to its current state, so every finding is recorded with its word,
 * whichever caller triggers it. A *checkpoint* is a restorable state. It holds a snapshot if the back end
 * supports them; otherwise its word is replayed. Algorithms do not depend on which.
 *
 * A target is *stopped* on request (such as a time limit), on an error, or on inconsistent outputs. It then
 * executes nothing and its outputs are invalid. Callers must check gs_target_is_stopped before using an
 * output. */
#ifndef GS_TARGETS_TARGET_H
#define GS_TARGETS_TARGET_H

#include "base/cancellation.h"
#include "model/mealy.h"
#include "model/tree.h"
#include "targets/alphabet.h"
#include "targets/backend.h"
#include "targets/capabilities.h"
#include "targets/finding.h"
#include "targets/host/objects.h"

typedef enum gs_stop_reason {
    GS_RUNNING,
    GS_STOP_REQUESTED,    /* by the cancellation token. The caller may clear it, and then resets the target */
    GS_STOP_INCONSISTENT, /* outputs conflict, or one was invalidated: derived data is invalid */
    /* This way of resetting cannot go on soundly, for the reason in target->fault, but a process for each
     * word can. */
    GS_STOP_NEEDS_FRESH_PROCESS,
    GS_STOP_FAILED, /* see target->fault */
} gs_stop_reason;

/* What a verdict about the target must take on trust. A back end or wrapper sets one in target->assumptions
 * when it first relies on it. The values are stored in the journal. */
typedef enum gs_assumption {
    GS_ASSUMES_TIMEOUT = 1 << 0,      /* a step that exceeded the timeout would never have returned */
    GS_ASSUMES_RESPONSE_END = 1 << 1, /* silence for a timeout was the end of a response */
    GS_ASSUMES_VOTE = 1 << 2,         /* the most frequent output is the real one */
    GS_ASSUMES_RARE_FAILURE =
        1 << 3, /* a finding that the model lacks is no output of a step; set by the engine */
} gs_assumption;

/* How a target's owner follows and cancels it. Every member is optional. */
typedef struct gs_target_monitor {
    const gs_cancellation *cancellation;
    /* Called by gs_target_poll, before each expensive query and otherwise at most every GS_POLL_INTERVAL_US,
     * also in the middle of a step. It must not run the target. */
    void (*on_poll)(void *context);
    /* Called when a finding is new or has a shorter word. It must not run the target. */
    void (*on_finding)(void *context, const gs_target *target, const gs_finding *finding);
    void *context;
} gs_target_monitor;

constexpr gint64 GS_POLL_INTERVAL_US = 20'000;

typedef struct gs_checkpoint gs_checkpoint;
typedef struct gs_prefix_node gs_prefix_node;

struct gs_target {
    gs_backend *backend; /* the outermost */
    gs_alphabet *alphabet;
    gs_names *outputs;
    gs_machine_kind kind;
    gs_symbol initial_output;

    gs_capabilities capabilities;
    gs_build_variant variant; /* of a built target */
    double timeout_s;         /* the full timeout of a step; 0 if there is none */
    unsigned assumptions;     /* a set of gs_assumption */
    gs_target_monitor monitor;

    bool is_recording_feedback; /* back ends record the data that get_feedback returns */
    /* No step ends in GS_STEP_ASSUMED_TIMEOUT. Only the engine clears it, and may do so between any two
     * steps. */
    bool use_full_timeout;
    unsigned parallelism;           /* words that gs_target_prefetch_words runs at once; 1 if it is a no-op */
    gs_tree *tree;                  /* all outputs so far, if there is a cache wrapper */
    char *path;                     /* that gs_target_open was given; else NULL */
    char *command_arguments;        /* quoted `greystate run` arguments for this target; may be NULL */
    const char *response_format_id; /* how a program's or server's outputs are spelled; else NULL */

    uint64_t reset_count, step_count; /* executed by the system */
    uint64_t work_units;              /* resets and steps requested, cached or not: the unit of budgets */

    GS_VECTOR(gs_finding) findings; /* one for each label and location */
    gs_step_result last_step;       /* the step that ended this execution, if gs_target_is_halted */
    uint32_t finding_index;         /* that step's finding, or GS_ABSENT */

    gs_stop_reason stop_reason;
    gs_fault fault;
    gs_word inconsistent_word; /* the word with conflicting outputs */

    /* Optional: called between two queries, once work_units reaches next_yield_work_units. Others may use the
     * target until it returns; it is NULL meanwhile. */
    void (*yield)(void *context);
    uint64_t next_yield_work_units;

    /* Private. */
    gs_prefix_node *prefix; /* the word up to the last checkpoint */
    gs_word suffix;         /* the inputs after that checkpoint */
    gs_word scratch;
    gs_map output_by_hash, finding_index_by_key, finding_index_by_label;
    bool is_halted;
    uint64_t next_poll_work_units;
    gint64 next_poll_time_us;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_target, gs_target_destroy)

/* For back ends */

/* Takes ownership of `alphabet`. The caller then pushes a back end. */
gs_target *gs_target_create(gs_alphabet *alphabet);
/* Makes `backend` the outermost back end, wrapping the previous one. */
void gs_target_push_backend(gs_target *target, gs_backend *backend, const gs_backend_ops *ops);
/* Returns the output symbol for `bytes`, or GS_NONE if `size` is 0. */
gs_symbol gs_target_intern_output(gs_target *target, const void *bytes, size_t size);
void gs_target_set_error(gs_target *target, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Stops the target with GS_STOP_NEEDS_FRESH_PROCESS. `reason` is a clause that names the cause. */
void gs_target_require_fresh_process(gs_target *target, const char *reason);
/* Reports a step that ends the execution. Returns the output to give for it, with GS_TERMINAL_FLAG. */
gs_symbol gs_target_end_execution(gs_target *target, gs_step_result result);
/* Notes a timeout, and adds the wait to work_units, so that budgets bound waiting time.
 * gs_target_end_execution calls it. */
void gs_target_charge_timeout(gs_target *target);
/* Obeys the cancellation token, and lets the owner do its periodic work. A back end calls it at least every
 * 50 ms while it waits or runs slow steps. If it returns false the target is stopped, and the back end
 * abandons the step in a way that a reset recovers from. */
bool gs_target_poll(gs_target *target);

/* Running */

void gs_target_reset(gs_target *target);
/* Continues from the current state, and fills outputs[0..count). Outputs after a finding are GS_HALTED. */
void gs_target_run_inputs(gs_target *target, const gs_symbol *inputs, size_t count, gs_symbol *outputs);
gs_symbol gs_target_step(gs_target *target, gs_symbol input);
/* Continues while the outputs equal `expected`, and returns the number that matched. If that is less than
 * `count`, the target's word ends with the mismatching input. Returns `count` if the target is stopped. */
size_t gs_target_check_outputs(gs_target *target, const gs_symbol *inputs, size_t count,
                               const gs_symbol *expected);
/* Appends the word since the reset. Inputs after a finding are part of it. */
void gs_target_append_word(const gs_target *target, gs_word *word);
size_t gs_target_get_word_length(const gs_target *target);
/* Prefetches words that will be queried. Useful only if target->parallelism > 1. May yield. */
void gs_target_prefetch_words(gs_target *target, const gs_word *words, size_t word_count);
/* Before a verdict on `model`: checks each guess of the back end that the outputs so far rest on, and reports
 * an inconsistency if one was wrong. The next operation is a reset, past any cache. */
void gs_target_verify_assumptions(gs_target *target, const gs_mealy *model);
/* These enclose the use of this instance's server by other instances. The second returns false if the server
 * has failed, hung or exited in between: the responses that the others received are then invalid, and
 * `target` must run their words itself. A crash is recorded at once, and gets its word from that run. */
void gs_target_begin_sharing(gs_target *target);
[[nodiscard]] bool gs_target_end_sharing(gs_target *target);
/* Returns the edge counters, or NULL. */
uint8_t *gs_target_get_coverage(gs_target *target, size_t *size);

static inline bool gs_target_is_halted(const gs_target *target) {
    return target->is_halted;
}

/* Should algorithms spend computation to save queries? */
static inline bool gs_target_is_expensive(const gs_target *target) {
    return target->capabilities.step_cost == GS_COST_EXTERNAL;
}

static inline bool gs_target_has_timed_out(const gs_target *target) {
    return target->assumptions & GS_ASSUMES_TIMEOUT;
}

static inline bool gs_target_is_stopped(const gs_target *target) {
    return target->stop_reason != GS_RUNNING;
}

/* Stops the target because `word` has produced two different output sequences. */
void gs_target_report_inconsistency(gs_target *target, const gs_symbol *word, size_t length);
/* Returns true if the target is not stopped. Otherwise sets `fault` to the reason. */
bool gs_target_check_running(const gs_target *target, gs_fault *fault);

/* Checkpoints */

/* Saves the current state. Consumes `recycled`, which may be NULL, and reuses its memory. */
gs_checkpoint *gs_target_save_checkpoint(gs_target *target, gs_checkpoint *recycled);
/* Returns a checkpoint without a snapshot, for the word of `checkpoint` followed by `inputs`, which must not
 * be terminal. If `count` is 0, the result is the initial state and `checkpoint` is NULL. */
gs_checkpoint *gs_checkpoint_create_extended(const gs_checkpoint *checkpoint, const gs_symbol *inputs,
                                             size_t count);
void gs_target_restore_checkpoint(gs_target *target, const gs_checkpoint *checkpoint);
void gs_checkpoint_destroy(gs_checkpoint *checkpoint);
void gs_checkpoint_append_word(const gs_checkpoint *checkpoint, gs_word *word);
size_t gs_checkpoint_get_word_length(const gs_checkpoint *checkpoint);
/* Returns the memory that the checkpoint's snapshot takes, which is 0 if it has none. */
size_t gs_checkpoint_get_snapshot_size(const gs_checkpoint *checkpoint);

typedef struct gs_state_hash {
    uint64_t low, high;
} gs_state_hash;

/* Needs capabilities.can_hash_state, and a checkpoint that was saved while the target was not halted. */
gs_state_hash gs_checkpoint_hash_state(const gs_checkpoint *checkpoint);

#endif
