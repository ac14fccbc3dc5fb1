/* Rollouts from archive entries: selecting inputs, observing each step, and archiving novel states. */
#ifndef GS_ORACLE_EXPLORER_ROLLOUT_H
#define GS_ORACLE_EXPLORER_ROLLOUT_H

#include "oracle/explorer/archive.h"
#include "oracle/oracle.h"

typedef enum gs_explorer_feature {
    GS_FEATURE_PATHS,
    GS_FEATURE_VALUE_RANGES,
    GS_FEATURE_INPUT_STATISTICS,
    GS_FEATURE_EXPANSION,
    GS_FEATURE_PUMP,
    GS_FEATURE_SPLICE,
    GS_FEATURE_DIRECTED_SEARCH,
    GS_FEATURE_HYPOTHESIS_STATES,
    GS_FEATURE_BANDIT,
    GS_FEATURE_STATE_ENUMERATION,
    GS_FEATURE_COUNT,
} gs_explorer_feature;

typedef struct gs_rollouts {
    gs_search *search;
    gs_archive archive;
    bool disabled_features[GS_FEATURE_COUNT];
    gs_word unexpanded_entries;       /* pinned entries that await expansion */
    gs_word counterexample_candidate; /* the latest word whose output differed from the hypothesis */
    double reward;                    /* accumulated for novelty */
    uint64_t work_at_new_signature;   /* target->work_units at the last new signature */

    /* The current rollout. */
    const gs_mealy *hypothesis; /* may be NULL */
    bool is_testing;            /* a counterexample is requested, and no mismatch has occurred yet */
    gs_word start_prefix;       /* for the next rollout: inputs from its entry to its start state */
    uint64_t rollout_id;
    gs_checkpoint *batch_checkpoint;
    uint32_t signature;
    gs_state state;
    bool has_last_values; /* archive.last_values belongs to this rollout */
    gs_word walk_inputs, batch, outputs, scratch_word;
} gs_rollouts;

void gs_rollouts_init(gs_rollouts *self, gs_search *search);
void gs_rollouts_clear(gs_rollouts *self);

/* Starts a rollout at entry_index, and runs start_prefix. */
void gs_rollouts_start_at_entry(gs_rollouts *self, uint32_t entry_index);
/* Runs one step. Returns true if it was effective. */
bool gs_rollouts_run_step(gs_rollouts *self, gs_symbol input);
/* Runs up to three steps, selected by the input statistics. */
void gs_rollouts_run_short_walk(gs_rollouts *self);
/* Archives the current state as a pinned entry. The rollout must have run at least one step. */
void gs_rollouts_pin_state(gs_rollouts *self);

/* Runs every input from the entry at entry_index. */
void gs_rollouts_expand_entry(gs_rollouts *self, uint32_t entry_index);
/* Runs a random walk from entry_index. If use_pumping is set, it repeats the cycles that it detects. */
void gs_rollouts_run_walk(gs_rollouts *self, uint32_t entry_index, bool use_pumping);
/* Runs word from entry_index. If pins_final_state is set, archives the last state that it reaches. */
void gs_rollouts_run_word(gs_rollouts *self, uint32_t entry_index, const gs_symbol *word, size_t length,
                          bool pins_final_state);

#endif
