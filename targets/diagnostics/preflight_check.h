/* The preflight check before learning, and diagnostics for a run that does not converge. */
#ifndef GS_TARGETS_DIAGNOSTICS_PREFLIGHT_CHECK_H
#define GS_TARGETS_DIAGNOSTICS_PREFLIGHT_CHECK_H

#include "targets/spec.h"

/* One execution by the check, up to its finding if it had one. */
typedef struct gs_preflight_observation {
    gs_word word;
    char **output_names; /* one for each input, then NULL */
    bool is_terminal;
} gs_preflight_observation;

/* Initialize with {}, and free with gs_preflight_result_clear. */
typedef struct gs_preflight_result {
    uint64_t reset_count, step_count; /* executed by the check */
    char *warning;                    /* for the user; may be NULL; may be stolen, and freed with g_free */
    GS_VECTOR(gs_preflight_observation) observations; /* in the order of execution */
    unsigned assumptions;                             /* that they rest on: a set of gs_assumption */
} gs_preflight_result;

/* Runs a few words on a target instance in a separate process, and fails if learning cannot succeed. Call it
 * before opening `spec`, since it starts and stops the server. `command_arguments` is as in gs_target. A
 * simulated model passes without queries. A check that is cancelled passes without a warning. */
bool gs_run_preflight_check(const gs_target_spec *spec, const char *command_arguments,
                            gs_preflight_result *result, gs_fault *fault);
/* Moves the observations into the history of `target`, so that a later query or the audit notices any
 * contradiction, also one among them. Call it once the wrappers are stacked and the journal is restored. Runs
 * no queries. A target with snapshots cannot change, and is left as it is. */
void gs_preflight_transfer_observations(gs_preflight_result *result, gs_target *target);
void gs_preflight_result_clear(gs_preflight_result *result);

/* These return a warning (free with g_free) or NULL. They run no queries. */

/* For the final, minimal `model`: the likely causes if it has a single state. */
char *gs_diagnose_model(const gs_target *target, const gs_mealy *model);
/* Warns if many recent outputs differ only in their numbers. Takes a few microseconds. */
char *gs_diagnose_outputs(const gs_target *target);

#endif
