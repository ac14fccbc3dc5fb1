/* The explorer: an archive of novel states, with three tasks over it. The *bug search* and the *equivalence
 * oracle* run rollouts from its entries, and *state enumeration* visits every concrete state. */
#ifndef GS_ORACLE_EXPLORER_EXPLORER_H
#define GS_ORACLE_EXPLORER_EXPLORER_H

#include "oracle/oracle.h"

extern const gs_oracle_kind gs_explorer_oracle;

typedef struct gs_explorer gs_explorer;

/* Disables the features in names, a list such as "pump,splice", for ablation measurements. */
bool gs_explorer_disable_features(gs_explorer *self, const char *names, gs_fault *fault);
/* Returns the name of the feature at index, or NULL past the last one. summary may be NULL. */
const char *gs_explorer_get_feature_name(size_t index, const char **summary);

/* Searches only for findings, between the chain's rounds or during a learner's refinement. */
void gs_explorer_run_bug_search(gs_explorer *self, const gs_mealy *hypothesis, uint64_t step_budget);
/* The oracle's slices do the enumeration that is due, unless the caller detaches it to schedule it itself. */
void gs_explorer_detach_enumeration(gs_explorer *self);
bool gs_explorer_is_enumeration_due(gs_explorer *self);
void gs_explorer_advance_enumeration(gs_explorer *self);
/* Returns the target's minimal machine, or NULL until every concrete state has been visited. */
const gs_mealy *gs_explorer_get_exact_machine(const gs_explorer *self);
/* Totals over the three tasks. */
uint64_t gs_explorer_get_work_units(const gs_explorer *self);
uint64_t gs_explorer_get_rollout_count(const gs_explorer *self);
/* The number of live archive entries, and the word of the entry at index. */
size_t gs_explorer_get_entry_count(const gs_explorer *self);
void gs_explorer_get_entry_word(const gs_explorer *self, size_t index, gs_word *word);
/* Disables state enumeration, for when another process performs it. */
void gs_explorer_disable_enumeration(gs_explorer *self);

#endif
