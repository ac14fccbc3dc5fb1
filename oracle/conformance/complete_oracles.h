/* The oracles that are complete for a number of extra states, and so can make a model `tested`. */
#ifndef GS_ORACLE_CONFORMANCE_COMPLETE_ORACLES_H
#define GS_ORACLE_CONFORMANCE_COMPLETE_ORACLES_H

#include "oracle/oracle.h"

extern const gs_oracle_kind gs_w_oracle, gs_wp_oracle, gs_hsi_oracle, gs_hads_oracle, gs_brute_force_oracle;

#endif
