/* Opens a target that `greystate build` produced. */
#ifndef GS_TARGETS_BACKENDS_BUILT_TARGET_H
#define GS_TARGETS_BACKENDS_BUILT_TARGET_H

#include "targets/host/host.h"
#include "targets/spec.h"

/* Uses the in-process back end if snapshots are sound and spec allows it, and otherwise a runner process. */
gs_target *gs_built_target_open(const gs_target_spec *spec, gs_fault *fault);

/* The two back ends. They report failure through gs_target_set_error. */

/* Returns false, and pushes nothing, if the initial state is too large for snapshots. */
[[nodiscard]] bool gs_push_in_process_backend(gs_target *target, const char *object_path);
void gs_push_isolated_backend(gs_target *target, const char *runner_path, const char *object_path,
                              const gs_target_spec *spec);

/* Shared by both back ends: interning a step's output, and reporting a failure to start or reset. */
gs_symbol gs_built_target_intern_output(gs_target *target, const char *text, size_t size);
void gs_built_target_set_error(gs_target *target, const char *message);

#endif
