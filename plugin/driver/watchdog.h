/* Ends a step that the host's timeout does not, as when the target blocks the timer's signal. It runs in the
 * parent of the process that runs the target. Depends only on libc. */
#ifndef GS_PLUGIN_DRIVER_WATCHDOG_H
#define GS_PLUGIN_DRIVER_WATCHDOG_H

#include "plugin/driver/executor.h"

#include <sys/types.h>

/* Reaps the child worker_pid, and kills it first if a step of executor exceeds its timeout. Returns the
 * status of that step, or GS_STEP_OK if the child was not killed. The caller must have blocked SIGCHLD. */
gs_step_status gs_watchdog_wait_for_worker(const gs_executor *executor, pid_t worker_pid, int *wait_status);

#endif
