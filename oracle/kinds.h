/* The table of oracles. */
#ifndef GS_ORACLE_KINDS_H
#define GS_ORACLE_KINDS_H

#include "oracle/oracle.h"

/* Terminated by NULL. */
extern const gs_oracle_kind *const gs_oracle_kinds[];

/* Returns the default chain for target, in the syntax of --oracles. */
const char *gs_oracle_get_default_chain(const gs_target *target);

#endif
