/* The oracles that learn from earlier counterexamples. */
#ifndef GS_ORACLE_RANDOM_HISTORY_ORACLES_H
#define GS_ORACLE_RANDOM_HISTORY_ORACLES_H

#include "oracle/oracle.h"

extern const gs_oracle_kind gs_mutation_oracle, gs_markov_oracle, gs_experts_oracle;

#endif
