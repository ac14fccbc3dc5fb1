/* Starting a run again, after its first attempt has ended early. */
#ifndef GS_ENGINE_RESTART_H
#define GS_ENGINE_RESTART_H

#include "engine/config.h"

/* Deducts the time since start_time_us, when the last attempt began, from the time limit of `config`. */
void gs_engine_config_deduct_time(gs_engine_config *config, gint64 start_time_us);
/* Gives every word a new process, because of gs_result.fresh_process_reason. Sets config->restart_reason and
 * returns it: the caller frees it with g_free after the run. */
[[nodiscard]] char *gs_engine_config_use_fresh_process(gs_engine_config *config,
                                                       const char *fresh_process_reason);

#endif
