#include "engine/restart.h"

static constexpr double MIN_RESTART_TIME_S = 0.01; /* a restart after --time only writes the results */

void gs_engine_config_deduct_time(gs_engine_config *config, gint64 start_time_us) {
    double elapsed_s = (double)(g_get_monotonic_time() - start_time_us) / G_USEC_PER_SEC;
    if (config->time_limit_s > 0)
        config->time_limit_s = MAX(config->time_limit_s - elapsed_s, MIN_RESTART_TIME_S);
}

char *gs_engine_config_use_fresh_process(gs_engine_config *config, const char *fresh_process_reason) {
    char *restart_reason =
        g_strdup_printf("Every word now gets a new process, because %s", fresh_process_reason);
    config->spec.use_fresh_process = true;
    config->restart_reason = restart_reason;
    return restart_reason;
}
