/* Runs a text filter under resource limits, for tools whose worst-case running time is very long. */
#ifndef GS_BASE_FILTER_PROCESS_H
#define GS_BASE_FILTER_PROCESS_H

#include "base/cancellation.h"
#include "base/libc/fault.h"

#include <glib.h>

/* Runs the command with input on stdin, cpu_limit_s of CPU time and 1 GB of memory, and returns its stdout;
 * free it with g_free. If the command fails, exceeds a limit or is cancelled, returns NULL without setting
 * fault, unless a lower inherited memory limit is the likely cause. package is named in the error if the
 * command cannot be started. */
char *gs_run_filter_process(const char *const *arguments, const char *package, const GString *input,
                            unsigned cpu_limit_s, const gs_cancellation *cancellation, gs_fault *fault);

#endif
