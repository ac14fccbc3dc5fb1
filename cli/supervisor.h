/* The supervisor of `greystate learn`: it owns the run directory, the screen and the child processes, and
 * runs no target code. */
#ifndef GS_CLI_SUPERVISOR_H
#define GS_CLI_SUPERVISOR_H

#include "engine/config.h"
#include "plugin/fuzzer_pool.h"

typedef struct gs_supervisor_config {
    gs_engine_config engine_config;
    bool should_resume;
    gs_fuzzer_pool *fuzzers; /* may be NULL */
    const char *fuzzer_name;
} gs_supervisor_config;

/* Supervises the run until it ends, and returns the exit status. */
int gs_supervisor_run(gs_supervisor_config *config, gs_fault *fault);

#endif
