/* Reports to the energy schedule which states an execution reaches, and which lead to new behavior. Depends
 * only on libc. */
#ifndef GS_PLUGIN_DRIVER_STATE_ACCOUNTING_H
#define GS_PLUGIN_DRIVER_STATE_ACCOUNTING_H

#include "plugin/shared_model/model_reader.h"

enum { GS_REWARDED_STATE_COUNT = 8 };

/* Initialize with {}. */
typedef struct gs_state_accounting {
    uint32_t execution_number;
    uint32_t last_execution_numbers[GS_STATE_CLASS_COUNT]; /* by class */
    uint32_t path[GS_REWARDED_STATE_COUNT];                /* a ring buffer of the last states entered */
    uint32_t path_length;
} gs_state_accounting;

/* Enters the initial state. */
void gs_state_accounting_start_execution(gs_state_accounting *accounting, const gs_model_reader *reader);
void gs_state_accounting_enter_state(gs_state_accounting *accounting, const gs_model_reader *reader,
                                     uint32_t state);
/* Divides one reward among the last states entered, unless any fuzzer has reported behavior_key before. */
void gs_state_accounting_report_behavior(const gs_state_accounting *accounting, const gs_model_reader *reader,
                                         uint64_t behavior_key);

#endif
