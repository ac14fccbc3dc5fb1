/* The complete oracle for a partial specification. */
#ifndef GS_ORACLE_CONFORMANCE_PARTIAL_ORACLE_H
#define GS_ORACLE_CONFORMANCE_PARTIAL_ORACLE_H

#include "oracle/chain.h"

/* If a new chain has complete oracles, replaces them with one that runs the suite of `specification`, a
 * partial machine over the target's inputs. Their suites would tell states apart by the transitions that they
 * lack, which says nothing about the target. Every hypothesis must be a completion of `specification`. */
void gs_oracle_use_partial_suite(gs_oracle *oracle, const gs_mealy *specification);

#endif
