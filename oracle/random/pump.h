/* Repeats each cycle of the hypothesis many times, to detect counters of retries, warnings and attempts. */
#ifndef GS_ORACLE_RANDOM_PUMP_H
#define GS_ORACLE_RANDOM_PUMP_H

#include "oracle/oracle.h"

extern const gs_oracle_kind gs_pump_oracle;

#endif
