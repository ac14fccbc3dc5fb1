/* The engine's scheduler: a flat loop over two tables.
 *
 * A *task* runs the target. Tasks share the work by stride scheduling, in work units and never by the clock,
 * so that a seed repeats a run. Each runs on a coroutine, and may yield to the others between two queries.
 *
 * A *periodic task* goes by the clock, and must not run any target. So it can run in the middle of a task's
 * query, which keeps the journal, the report and the screen current however slow a step is. */
#ifndef GS_ENGINE_SCHEDULER_H
#define GS_ENGINE_SCHEDULER_H

#include <glib.h>
#include <stdint.h>

typedef struct gs_engine gs_engine;

typedef struct gs_task {
    bool (*is_due)(gs_engine *engine);
    /* Works for a short while, or yields often. Returns at once when the target is stopped. */
    void (*run)(gs_engine *engine);
    /* Its share of the work, relative to the other tasks. Above 0. */
    double (*get_weight)(const gs_engine *engine);
    /* In place of a weight: the task whose share pays for all of its work. It then runs whenever it is due.
     */
    const struct gs_task *parent;
    /* Optional: a running total of this task's kind of work, which other tasks may do too. Such work is
     * charged to this task, and not to the one that did it. */
    uint64_t (*get_shared_work)(const gs_engine *engine);
    /* Optional: lets it go before the later tasks, even if it is ahead of its share. */
    bool (*is_urgent)(const gs_engine *engine);
} gs_task;

typedef struct gs_periodic_task {
    bool (*is_due)(const gs_engine *engine, gint64 now_us);
    void (*run)(gs_engine *engine, gint64 now_us);
} gs_periodic_task;

/* Both tables end with NULL. */
typedef struct gs_task_tables {
    const gs_task *const *tasks;
    const gs_periodic_task *const *periodic_tasks;
    uint64_t (*get_total_work)(const gs_engine *engine);
} gs_task_tables;

typedef struct gs_scheduler gs_scheduler;

gs_scheduler *gs_scheduler_create(gs_engine *engine, gs_task_tables tables);
/* No task may be suspended. Accepts NULL. */
void gs_scheduler_destroy(gs_scheduler *scheduler);

/* Runs the periodic tasks that are due, and then one task until it yields or returns. False if no task was
 * due.
 */
bool gs_scheduler_run_due_tasks(gs_scheduler *scheduler);
/* Runs the suspended tasks to their ends, once the target is stopped. */
void gs_scheduler_finish_tasks(gs_scheduler *scheduler);
/* Runs a phase of the engine to its end, with only the periodic tasks beside it. */
void gs_scheduler_run_phase(gs_scheduler *scheduler, void (*run_phase)(gs_engine *engine));

/* For the running task, between two queries: lets the other tasks have the target. */
void gs_scheduler_yield(gs_scheduler *scheduler);
/* For the running task, at any time: lets the periodic tasks run. */
void gs_scheduler_poll(gs_scheduler *scheduler);

#endif
