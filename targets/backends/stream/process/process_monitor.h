/* What the tasks of a process tree are waiting for, from /proc. Distinguishes a complete response from a slow
 * one without a timeout. */
#ifndef GS_TARGETS_BACKENDS_STREAM_PROCESS_PROCESS_MONITOR_H
#define GS_TARGETS_BACKENDS_STREAM_PROCESS_PROCESS_MONITOR_H

#include "targets/backends/stream/process/process_tracer.h"

/* A task that only another task of the tree can wake is not counted. */
typedef struct gs_process_activity {
    bool is_running;       /* a task is runnable, terminating or stopped; the other members are then unset */
    bool has_acceptor;     /* a task is blocked in accept */
    bool has_unknown_wait; /* a task waits for an event that may come from outside the tree */
    pid_t reader_id;       /* a task that is blocked reading the channel, or 0 */
    pid_t sleeper_id;      /* a task that waits for time alone, or 0 */
    unsigned timer_count;  /* tasks that sleep, or wait with a timeout */
} gs_process_activity;

typedef struct gs_monitored_task gs_monitored_task;

/* Initialize with {}. */
typedef struct gs_process_monitor {
    gs_process_tracer *tracer;
    pid_t leader_pid;

    /* Private. */
    unsigned generation; /* of `tasks` */
    gs_thread_ids thread_ids;
    GS_VECTOR(gs_monitored_task *) tasks;
} gs_process_monitor;

/* `input_inode` identifies the pipe or socket from which the tree reads the channel; 0 if unknown. If
 * should_ignore_load is set, running tasks count as unknown waits, provided that there is a reader. */
gs_process_activity gs_process_monitor_scan_tasks(gs_process_monitor *monitor, uint64_t input_inode,
                                                  bool should_ignore_load);
/* Returns true if the process of thread_id has no other thread. */
bool gs_is_single_threaded(pid_t thread_id);
/* Leaves the monitor as if initialized with {}. */
void gs_process_monitor_clear(gs_process_monitor *monitor);

/* Returns true if only new input can make the tree write. */
static inline bool gs_is_waiting_for_input(const gs_process_activity *activity) {
    return activity->reader_id && !activity->has_unknown_wait && !activity->timer_count;
}

#endif
