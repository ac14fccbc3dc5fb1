#include "oracle/kinds.h"

#include "oracle/conformance/complete_oracles.h"
#include "oracle/corpus/corpus_oracle.h"
#include "oracle/explorer/explorer.h"
#include "oracle/ltl/ltl_oracle.h"
#include "oracle/random/guided_walk.h"
#include "oracle/random/history_oracles.h"
#include "oracle/random/pump.h"
#include "oracle/random/random_oracles.h"

const gs_oracle_kind *const gs_oracle_kinds[] = {
    &gs_explorer_oracle,
    &gs_corpus_oracle,
    &gs_ltl_oracle,
    &gs_w_oracle,
    &gs_wp_oracle,
    &gs_hsi_oracle,
    &gs_hads_oracle,
    &gs_brute_force_oracle,
    &gs_guided_oracle,
    &gs_pump_oracle,
    &gs_mutation_oracle,
    &gs_markov_oracle,
    &gs_experts_oracle,
    &gs_random_walk_oracle,
    &gs_random_word_oracle,
    &gs_pac_oracle,
    &gs_random_w_oracle,
    &gs_random_wp_oracle,
    &gs_random_hads_oracle,
    &gs_state_prefix_oracle,
    &gs_transition_focus_oracle,
    &gs_cache_based_oracle,
    &gs_kway_state_oracle,
    &gs_kway_transition_oracle,
    nullptr,
};

const char *gs_oracle_get_default_chain(const gs_target *target) {
    return gs_target_is_expensive(target) ? "corpus,guided,pump,hads" : "corpus,explorer,w,mutation";
}
