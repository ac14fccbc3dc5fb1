/* The learner process that runs alongside the campaign of a stock fuzzer. Depends only on libc.
 *
 * Every fuzzer instance is a *client*, and holds a shared lock for its lifetime. Each also spawns a *monitor*
 * process. The monitors wait for a second, exclusive lock, and its holder runs the learner until no client
 * remains. So the instances share one learner, which outlives the instance that started it and terminates
 * with the last instance, however they exit. */
#ifndef GS_PLUGIN_MUTATOR_SIDECAR_LEARNER_H
#define GS_PLUGIN_MUTATOR_SIDECAR_LEARNER_H

#include "base/libc/fault.h"
#include "plugin/shared_model/paths.h"

typedef struct gs_sidecar_learner_config {
    const char *program_path; /* greystate; searched for on PATH if the file is missing */
    const char *target_directory, *run_directory, *corpus_directory;
} gs_sidecar_learner_config;

/* Initialize with {}, which is not attached. */
typedef struct gs_sidecar_learner {
    bool is_attached;
    gs_path run_directory;
    int lock_descriptor, status_descriptor;
    uint64_t next_poll_time_ms;
} gs_sidecar_learner;

/* Returns the --timeout in GS_OPTIONS_VARIABLE, or 0 if there is no valid one. */
double gs_parse_timeout_option(void);
/* Starts the campaign's learner or attaches to it, unless GS_NO_LEARNER_VARIABLE is enabled. */
bool gs_sidecar_learner_attach(gs_sidecar_learner *sidecar, const gs_sidecar_learner_config *config,
                               gs_fault *fault);
/* Returns false, once, if the learner has failed. Cheap enough to call once per execution. */
bool gs_sidecar_learner_check_status(gs_sidecar_learner *sidecar, gs_fault *fault);
/* The last client to detach waits until the learner has written its results. */
void gs_sidecar_learner_detach(gs_sidecar_learner *sidecar);

#endif
