/* The explorer's archive of novel states.
 *
 * A *step signature* identifies a class of steps by code path and output. A *variable* is one 32-bit value of
 * the target's memory. For each variable, a signature stores its *bounds*: the minimum and maximum value
 * observed after such a step. An *entry* is a state that was the first with a signature or owns one of those
 * bounds. It is removed when its ref_count reaches 0. */
#ifndef GS_ORACLE_EXPLORER_ARCHIVE_H
#define GS_ORACLE_EXPLORER_ARCHIVE_H

#include "oracle/energy.h"
#include "targets/target.h"

enum { GS_NONCONSTANT_DELTA = INT16_MIN };

/* Statistics of one input, executed directly after a step with a given signature. */
typedef struct gs_input_statistics {
    uint16_t attempt_count, effective_count; /* effective: changes the state and does not halt */
    uint32_t next_signature;                 /* of its last effective step */
} gs_input_statistics;

typedef struct gs_step_signature {
    int32_t *bounds;             /* per eight variables: their minima, then their maxima */
    uint32_t *bound_owners;      /* by bound: an entry index, or GS_ABSENT */
    int16_t *deltas;             /* by variable: what a step adds, or GS_NONCONSTANT_DELTA */
    uint32_t delta_sample_count; /* steps from which deltas was computed */
    uint32_t first_entry;        /* stale once that entry is removed */
    uint32_t variable_count;     /* variables that have bounds */
    uint32_t hit_count, entry_count;
    uint8_t no_op_count;                   /* consecutive steps that changed no state-dependent variable */
    bool has_identity_step;                /* one of its steps changed no variable at all */
    gs_input_statistics *input_statistics; /* by input */
    uint32_t input_capacity;
    gs_word effective_inputs;       /* inputs that were effective at least once */
    uint64_t last_rollout_id;       /* the last rollout that reached this signature */
    uint32_t last_rollout_position; /* the length of its walk_inputs at that time */
} gs_step_signature;

typedef struct gs_archive_entry {
    gs_checkpoint *checkpoint; /* NULL in a free slot */
    gs_seed_statistics statistics;
    uint32_t signature;
    uint32_t previous_signature; /* of the last effective step; used if signature is a no-op */
    uint32_t ref_count;          /* bounds owned, plus one if the entry is pinned */
    uint32_t live_index;         /* index in live_entries */
    gs_state state;              /* of the hypothesis, as of `round` */
    uint64_t round;
    bool is_expanded; /* every input has been run from it */
} gs_archive_entry;

typedef struct gs_archive {
    GS_VECTOR(gs_step_signature) signatures;
    gs_map signature_indices;
    GS_VECTOR(gs_archive_entry) entries;
    GS_VECTOR(uint32_t) live_entries, free_entries;
    GS_VECTOR(int32_t) last_values;          /* after the previous step */
    GS_VECTOR(int32_t) state_dependent_mask; /* all ones if no signature determines the variable */
    size_t size_bytes;
    bool is_full;                    /* no memory is left for more signatures */
    double spent_steps;              /* total over the live entries */
    size_t unvalidated_change_count; /* used only under GS_VALIDATE */
} gs_archive;

typedef struct gs_novelty_result {
    bool has_any_change;   /* some variable differs from the previous step */
    bool has_state_change; /* a state-dependent variable differs */
    bool has_new_bound;    /* a value is outside the signature's bounds */
} gs_novelty_result;

/* Returns true if steps with this signature do not change the state, as for a rejected input. Such a step may
 * set a flag, but repeating it changes nothing. Several steps are required, because initially no variable is
 * known to be state-dependent. */
static inline bool gs_archive_is_no_op(const gs_archive *archive, uint32_t signature_index) {
    return archive->signatures.at[signature_index].has_identity_step &&
           archive->signatures.at[signature_index].no_op_count >= 12;
}

void gs_archive_clear(gs_archive *archive);

/* Returns the index of the signature for key. A new key gets a new signature, or shares an existing one if
 * the archive is full. */
uint32_t gs_archive_intern_signature(gs_archive *archive, uint64_t key);
gs_input_statistics *gs_archive_get_input_statistics(gs_archive *archive, uint32_t signature_index,
                                                     gs_symbol input);
/* Compares the values in feedback with last_values and the signature's bounds, then updates last_values. */
gs_novelty_result gs_archive_check_novelty(gs_archive *archive, uint32_t signature_index,
                                           const gs_step_feedback *feedback);

/* Sets last_values to the values of the state from which a rollout starts. */
void gs_archive_set_last_values(gs_archive *archive, const gs_step_feedback *feedback);
/* Extends the signature's bounds to the values in feedback, without making an entry their owner. */
void gs_archive_extend_bounds(gs_archive *archive, uint32_t signature_index,
                              const gs_step_feedback *feedback);
/* Records what a step added to each variable. Call it before gs_archive_check_novelty, while last_values
 * still describes the previous step. */
void gs_archive_sample_deltas(gs_archive *archive, uint32_t signature_index,
                              const gs_step_feedback *feedback);
/* Returns true if most signatures that modify variable add a constant to it. */
bool gs_archive_is_counter(const gs_archive *archive, uint32_t variable);
/* Sets *next_value to the value of variable after a step with this signature. Returns false if the value is
 * unpredictable. */
bool gs_archive_predict_value(const gs_archive *archive, uint32_t signature_index, uint32_t variable,
                              int32_t previous_value, int64_t *next_value);
/* Returns the signature's first entry, or another of its entries that reuses that slot, or GS_ABSENT. */
uint32_t gs_archive_get_first_entry(const gs_archive *archive, uint32_t signature_index);

/* Adds an entry that takes ownership of checkpoint and of the bounds that feedback extends. feedback may be
 * NULL. Returns the entry's index. */
uint32_t gs_archive_add_entry(gs_archive *archive, gs_checkpoint *checkpoint, uint32_t signature_index,
                              const gs_step_feedback *feedback, bool is_pinned);
/* Decrements the entry's ref_count, and removes the entry at 0. */
void gs_archive_unref_entry(gs_archive *archive, uint32_t entry_index);
/* Evicts low-energy entries until size_bytes is at most max_bytes. Entry 0 is never evicted. */
void gs_archive_evict_entries(gs_archive *archive, size_t max_bytes, const gs_schedule *schedule,
                              const gs_population_statistics *population);

#ifdef GS_VALIDATE
/* Recounts size_bytes, the entry lists and counts, and the owned bounds, and asserts that they match. */
void gs_archive_validate(const gs_archive *archive);
#endif

#endif
