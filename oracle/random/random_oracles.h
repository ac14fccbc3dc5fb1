/* The randomised oracles of the literature. */
#ifndef GS_ORACLE_RANDOM_RANDOM_ORACLES_H
#define GS_ORACLE_RANDOM_RANDOM_ORACLES_H

#include "oracle/oracle.h"

extern const gs_oracle_kind gs_random_walk_oracle, gs_random_word_oracle, gs_pac_oracle;
extern const gs_oracle_kind gs_random_w_oracle, gs_random_wp_oracle, gs_random_hads_oracle;
extern const gs_oracle_kind gs_state_prefix_oracle, gs_transition_focus_oracle, gs_cache_based_oracle;
extern const gs_oracle_kind gs_kway_state_oracle, gs_kway_transition_oracle;

#endif
