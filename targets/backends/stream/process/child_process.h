/* A user's program, run in a process group that is killed when this process exits. */
#ifndef GS_TARGETS_BACKENDS_STREAM_PROCESS_CHILD_PROCESS_H
#define GS_TARGETS_BACKENDS_STREAM_PROCESS_CHILD_PROCESS_H

#include "base/process_launcher.h"
#include "targets/backends/stream/process/process_tracer.h"

/* Initialize with {}. */
typedef struct gs_child_process {
    pid_t pid; /* 0 before a start, and after gs_child_process_kill */
    char *path, **arguments, **environment;
    char *command; /* as given by the user, made printable */
    int liveness_pipe[2];
    gs_process_tracer *tracer; /* of the last start, or NULL; it reports the exits */
    bool should_trace;         /* at the next start */
    gs_map source_location_cache;
} gs_child_process;

/* Prepares to run `command` as /bin/sh would. `option_name` is used in the error message. */
bool gs_child_process_init(gs_child_process *child, const char *option_name, const char *command,
                           gs_fault *fault);
/* Starts the child with `streams` as its standard input, output and error. */
bool gs_child_process_start(gs_child_process *child, const int streams[3], gs_fault *fault);
/* Kills the child's process group, if the child is running. */
void gs_child_process_kill(gs_child_process *child);
void gs_child_process_free(gs_child_process *child);

/* Sets `fault` to "PROCESS_NAME did not start", `reason`, the tail of `output`, `causes` and the command. */
void gs_child_process_report_start_failure(const gs_child_process *child, const char *process_name,
                                           const char *reason, const char *output, size_t output_size,
                                           const char *causes, gs_fault *fault);

#endif
