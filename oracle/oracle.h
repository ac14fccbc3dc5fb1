/* The interface that every oracle implements, and the state that the oracles of one chain share.
 *
 * An oracle runs in slices and preserves its position between them. The hypothesis may change between two
 * slices, and its alphabet may grow. Data that needs a pass over the whole hypothesis is built from the
 * *view*. */
#ifndef GS_ORACLE_ORACLE_H
#define GS_ORACLE_ORACLE_H

#include "oracle/energy.h"
#include "targets/target.h"

/* A recent copy of the hypothesis. It is refreshed when the hypothesis has grown by a fixed factor, or when
 * the search since the last refresh has cost as much as a new copy. A small hypothesis is copied every
 * round. */
typedef struct gs_hypothesis_view {
    gs_mealy *machine; /* not necessarily minimal, and may have unreachable states */
    gs_access_tree access;
    uint64_t generation; /* incremented by every refresh */
    bool is_current;     /* equal to the hypothesis; only then can a test suite prove anything */
} gs_hypothesis_view;

/* Test results for the current hypothesis. The chain clears them when the hypothesis changes. */
typedef struct gs_test_evidence {
    int extra_state_count; /* covered by a complete, unpruned suite that passed; -1 for none */
    unsigned pruned_depth; /* depth of a suite with early stopping that passed */
    bool is_exhaustive;    /* every reachable concrete state matches the hypothesis */
} gs_test_evidence;

/* A test of a complete suite that passed only because its last step was ended early. */
typedef struct gs_assumed_timeout {
    gs_word word;
    int extra_state_count; /* of the evidence at the time; any greater count rests on this assumption */
} gs_assumed_timeout;

typedef struct gs_search {
    gs_target *target;
    const gs_mealy *hypothesis; /* valid during a slice */
    uint64_t round;             /* incremented whenever the hypothesis changes */
    gs_hypothesis_view view;
    gs_energy_table energies;
    gs_test_evidence evidence;
    GS_VECTOR(gs_assumed_timeout) assumed_timeouts; /* behind the evidence, oldest first, without repeats */
    gs_map assumed_timeout_hashes;
    bool is_proving; /* the running tests will count as evidence */
    gs_random random;
    unsigned horizon; /* extra states that a complete suite must cover before the run may stop; at least 1 */
    size_t memory_limit_bytes; /* per oracle */

    uint64_t test_count;            /* incremented by oracles; the chain attributes it to stages */
    uint64_t work_at_last_progress; /* target->work_units at the last counterexample or finding */
    gs_words counterexamples;       /* history, oldest first; the chain halves it when it is full */
    gs_words seeds;                 /* external words, such as corpus entries; consumed by the explorer */
    gs_words interesting_inputs;    /* for a fuzzer; filled only if collects_interesting_inputs */
    bool collects_interesting_inputs;
    uint64_t path_count; /* distinct code paths that the explorer has observed */

    gs_word expected_outputs; /* scratch buffer */
} gs_search;

typedef struct gs_oracle_kind {
    const char *name, *summary;
    /* Scheduling weight, relative to the other oracles. Rewards raise it. An oracle with weight 0 is drained,
     * until it returns GS_FINISHED, before each slice of a later oracle. */
    double weight;
    const void *variant; /* parameters for an implementation that serves several kinds */

    void *(*create)(gs_search *search, const struct gs_oracle_kind *kind);
    /* Searches until target->work_units reaches work_limit or the target stops. GS_FINISHED means that there
     * is currently no work, and a repeated call must then be cheap. Failures are reported through
     * gs_target_set_error. */
    gs_answer (*find_counterexample)(void *self, uint64_t work_limit, gs_word *counterexample);
    /* Optional. Returns true if the oracle has tested this hypothesis enough for the run to stop. */
    bool (*is_satisfied)(void *self);
    void (*destroy)(void *self);
} gs_oracle_kind;

/* Runs inputs from the target's current state, which corresponds to *state in the hypothesis, and compares
 * the outputs. At the first mismatch it stops, stores the whole word since the reset in counterexample and
 * returns true. Otherwise it advances *state. */
bool gs_search_find_mismatch(gs_search *search, gs_state *state, const gs_symbol *inputs, size_t input_count,
                             gs_word *counterexample);
/* Resets the target, then runs word as gs_search_find_mismatch does. Increments test_count. */
bool gs_search_run_test(gs_search *search, const gs_symbol *word, size_t length, gs_word *counterexample);

/* Clears the evidence and its assumptions. */
void gs_search_clear_evidence(gs_search *search);

static inline bool gs_search_can_continue(const gs_search *search, uint64_t work_limit) {
    return search->target->work_units < work_limit && !gs_target_is_stopped(search->target);
}

#endif
