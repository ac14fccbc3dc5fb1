/* Runs a compiler or another tool synchronously, without a shell. The tool terminates with its caller. */
#ifndef GS_BASE_SUBPROCESS_H
#define GS_BASE_SUBPROCESS_H

#include "base/cancellation.h"
#include "base/libc/fault.h"
#include "base/process_launcher.h"

#include <glib.h>

/* Appends copies of the arguments, which end with NULL. */
void gs_append_arguments(GPtrArray *arguments, ...) G_GNUC_NULL_TERMINATED;
/* Runs the command. Unless output is NULL, *output receives its stdout; free it with g_free. On failure,
 * fault contains error_prefix followed by the command's stderr. */
bool gs_run_subprocess(const GPtrArray *arguments, char **output, const char *error_prefix, gs_fault *fault);
/* Runs a process until it exits, and appends its stdout and stderr to outputs[0] and outputs[1]. A stream
 * whose element is NULL stays as in options. If cancellation, which may be NULL, is signalled, kills the
 * process. Returns an errno value if the process cannot be started, and otherwise 0. */
[[nodiscard]] int gs_capture_subprocess(gs_launch_options options, const gs_cancellation *cancellation,
                                        GString *const outputs[2], int *wait_status);

#endif
