/* Describes the failure of a process, from its exit and from the text that it wrote. */
#ifndef GS_TARGETS_BACKENDS_STREAM_PROCESS_PROCESS_FAILURE_H
#define GS_TARGETS_BACKENDS_STREAM_PROCESS_PROCESS_FAILURE_H

#include "targets/backends/stream/process/process_tracer.h"

typedef struct gs_process_failure {
    const char *label; /* an interned string */
    gs_crash_site site;
    char *report;
    bool is_crash;     /* a fault signal or a sanitizer's error, as opposed to an exit status or a hang */
    bool is_transient; /* as in gs_process_exit */
    bool is_truncated; /* the sanitizer had not finished its report, so `site` may be unknown */
} gs_process_failure;

/* Returns the failure that `exit` represents, or NULL for an ordinary termination of a descendant. `log` is
 * the recent output of the process tree. */
gs_process_failure *gs_process_failure_create(const gs_process_exit *exit, const char *log);
/* Returns the failure of a fatal sanitizer report in `log`, which may be unfinished; or NULL. */
gs_process_failure *gs_process_failure_create_from_log(const char *log);
void gs_process_failure_destroy(gs_process_failure *failure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_process_failure, gs_process_failure_destroy)

#endif
