/* A thread that observes one child process and its descendants through ptrace.
 *
 * Only a tracer receives the exit status of a process whose parent ignores SIGCHLD or reaps it. Tasks stop
 * when they are created or receive a signal, and never at a system call. Where ptrace is not permitted, the
 * thread reports the exit of the child alone. */
#ifndef GS_TARGETS_BACKENDS_STREAM_PROCESS_PROCESS_TRACER_H
#define GS_TARGETS_BACKENDS_STREAM_PROCESS_PROCESS_TRACER_H

#include "base/libc/fault.h"
#include "base/vector.h"
#include "targets/backends/stream/process/crash_site.h"

typedef GS_VECTOR(pid_t) gs_thread_ids;

/* The termination of the child, or the abnormal termination of a descendant. */
typedef struct gs_process_exit {
    int wait_status;
    int fault_signal; /* the signal that caused it, even if a handler then exited; or 0 */
    gs_crash_site site;
    bool is_hardware_fault; /* the kernel generated fault_signal */
    bool is_leader;         /* it is the child itself */
    bool is_transient;      /* the process was created after gs_process_tracer_mark_ready */
} gs_process_exit;

typedef struct gs_process_tracer gs_process_tracer;

/* Starts the thread, which inherits the signal mask. Only that thread uses `name_cache` until
 * gs_process_tracer_stop returns. The caller then creates the child. */
gs_process_tracer *gs_process_tracer_create(bool should_trace, gs_map *name_cache, gs_fault *fault);
/* For the child, between vfork and execve, once it leads a process group. Blocks until it is observed. */
void gs_process_tracer_attach_caller(const gs_process_tracer *tracer);
/* Kills the process group, and waits until its observed members have terminated. Earlier exits remain. */
void gs_process_tracer_stop(gs_process_tracer *tracer);
void gs_process_tracer_destroy(gs_process_tracer *tracer);

bool gs_process_tracer_is_attached(const gs_process_tracer *tracer);
/* Removes the oldest exit. Costs one atomic load if there is none. */
bool gs_process_tracer_pop_exit(gs_process_tracer *tracer, gs_process_exit *exit);
void gs_process_tracer_mark_ready(gs_process_tracer *tracer);
/* Declares that the processes have recovered from the fault signals that they have handled so far. */
void gs_process_tracer_dismiss_faults(gs_process_tracer *tracer);

/* Returns a non-zero number that changes whenever a task is added or removed. */
unsigned gs_process_tracer_get_generation(const gs_process_tracer *tracer);
/* Overwrites thread_ids with the traced tasks, and returns their generation. */
unsigned gs_process_tracer_list_tasks(gs_process_tracer *tracer, gs_thread_ids *thread_ids);

/* Returns true for the signals that indicate a program error, as opposed to a request to terminate. */
bool gs_is_fault_signal(int signal_number);

#endif
