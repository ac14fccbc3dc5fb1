/* The primary oracle for a black box: random walks biased towards transitions that are likely to lead to
 * undiscovered protocol states. */
#ifndef GS_ORACLE_RANDOM_GUIDED_WALK_H
#define GS_ORACLE_RANDOM_GUIDED_WALK_H

#include "oracle/oracle.h"

extern const gs_oracle_kind gs_guided_oracle;

#endif
