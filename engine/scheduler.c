#include "engine/scheduler.h"

#include "base/coroutine.h"
#include "base/stride.h"

#include <assert.h>
#include <math.h>

typedef struct task_state {
    gs_engine *engine;
    void (*run)(gs_engine *engine);
    gs_coroutine *coroutine; /* created when the task first runs */
    uint64_t shared_work;    /* at the start of the present turn */
} task_state;

struct gs_scheduler {
    gs_engine *engine;
    gs_task_tables tables;
    size_t task_count;
    task_state *states; /* by task, and one more for phases */
    gs_stride_client *clients;
    gs_coroutine *running; /* NULL outside every task */
    bool is_polling;       /* the running task is suspended in the middle of a query */
};

gs_scheduler *gs_scheduler_create(gs_engine *engine, gs_task_tables tables) {
    gs_scheduler *scheduler = g_new(gs_scheduler, 1);
    *scheduler = (gs_scheduler){.engine = engine, .tables = tables};
    while (tables.tasks[scheduler->task_count])
        scheduler->task_count++;
    scheduler->states = g_new0(task_state, scheduler->task_count + 1);
    scheduler->clients = g_new0(gs_stride_client, scheduler->task_count);
    for (size_t i = 0; i <= scheduler->task_count; i++)
        scheduler->states[i] = (task_state){engine, .run = tables.tasks[i] ? tables.tasks[i]->run : nullptr};
    return scheduler;
}

void gs_scheduler_destroy(gs_scheduler *scheduler) {
    if (!scheduler)
        return;
    for (size_t i = 0; i <= scheduler->task_count; i++)
        gs_coroutine_destroy(scheduler->states[i].coroutine);
    g_free(scheduler->states);
    g_free(scheduler->clients);
    g_free(scheduler);
}

static void run_periodic_tasks(gs_scheduler *scheduler) {
    gint64 now_us = g_get_monotonic_time();
    for (const gs_periodic_task *const *task = scheduler->tables.periodic_tasks; *task; task++) {
        if ((*task)->is_due(scheduler->engine, now_us)) {
            (*task)->run(scheduler->engine, now_us);
            now_us = g_get_monotonic_time();
        }
    }
}

static void enter_task(void *context) {
    task_state *state = context;
    state->run(state->engine);
}

static bool is_suspended(const task_state *state) {
    return state->coroutine && gs_coroutine_is_active(state->coroutine);
}

/* Runs the task until it yields or returns. */
static void resume_task(gs_scheduler *scheduler, task_state *state) {
    assert(!scheduler->running);
    if (!state->coroutine)
        state->coroutine = gs_coroutine_create(enter_task, state);
    do {
        scheduler->is_polling = false;
        scheduler->running = state->coroutine;
        gs_coroutine_resume(state->coroutine);
        scheduler->running = nullptr;
        if (scheduler->is_polling)
            run_periodic_tasks(scheduler);
    } while (scheduler->is_polling);
}

static uint64_t get_new_shared_work(const gs_scheduler *scheduler, size_t index) {
    const gs_task *task = scheduler->tables.tasks[index];
    return task->get_shared_work
               ? task->get_shared_work(scheduler->engine) - scheduler->states[index].shared_work
               : 0;
}

/* Charges one turn of the task at selected_index. Work that it did for another task never puts that task
 * ahead of it. */
static void charge_work(gs_scheduler *scheduler, size_t selected_index, uint64_t work) {
    const gs_task *const *tasks = scheduler->tables.tasks;
    gs_stride_client *selected = &scheduler->clients[selected_index];
    if (tasks[selected_index]->parent) {
        size_t index = 0;
        while (tasks[index] != tasks[selected_index]->parent)
            index++;
        gs_stride_charge(&scheduler->clients[index], (double)work,
                         tasks[index]->get_weight(scheduler->engine));
        return;
    }
    for (size_t i = 0; i < scheduler->task_count; i++)
        work -= i == selected_index ? 0 : MIN(work, get_new_shared_work(scheduler, i));
    gs_stride_charge(selected, (double)MAX(work, 1), tasks[selected_index]->get_weight(scheduler->engine));
    for (size_t i = 0; i < scheduler->task_count; i++) {
        uint64_t shared_work = i == selected_index ? 0 : get_new_shared_work(scheduler, i);
        if (shared_work == 0)
            continue;
        gs_stride_client *client = &scheduler->clients[i];
        double limit = MAX(client->virtual_time, selected->virtual_time);
        gs_stride_charge(client, (double)shared_work, tasks[i]->get_weight(scheduler->engine));
        client->virtual_time = MIN(client->virtual_time, limit);
    }
}

bool gs_scheduler_run_due_tasks(gs_scheduler *scheduler) {
    gs_engine *engine = scheduler->engine;
    run_periodic_tasks(scheduler);
    for (size_t i = 0; i < scheduler->task_count; i++) {
        const gs_task *task = scheduler->tables.tasks[i];
        gs_stride_client *client = &scheduler->clients[i];
        client->is_runnable = is_suspended(&scheduler->states[i]) || task->is_due(engine);
        client->tolerance = client->is_runnable && task->is_urgent && task->is_urgent(engine) ? INFINITY : 0;
        scheduler->states[i].shared_work = task->get_shared_work ? task->get_shared_work(engine) : 0;
    }
    size_t index = gs_stride_select(scheduler->clients, scheduler->task_count);
    if (index == scheduler->task_count)
        return false;
    uint64_t earlier_work = scheduler->tables.get_total_work(engine);
    resume_task(scheduler, &scheduler->states[index]);
    charge_work(scheduler, index, scheduler->tables.get_total_work(engine) - earlier_work);
    return true;
}

static void finish_task(gs_scheduler *scheduler, task_state *state) {
    while (is_suspended(state))
        resume_task(scheduler, state);
}

void gs_scheduler_finish_tasks(gs_scheduler *scheduler) {
    for (size_t i = 0; i < scheduler->task_count; i++)
        finish_task(scheduler, &scheduler->states[i]);
}

void gs_scheduler_run_phase(gs_scheduler *scheduler, void (*run_phase)(gs_engine *engine)) {
    task_state *state = &scheduler->states[scheduler->task_count];
    state->run = run_phase;
    resume_task(scheduler, state);
    finish_task(scheduler, state);
}

void gs_scheduler_yield(gs_scheduler *scheduler) {
    assert(scheduler->running);
    gs_coroutine_yield(scheduler->running);
}

void gs_scheduler_poll(gs_scheduler *scheduler) {
    assert(scheduler->running); /* a periodic task must not run a target */
    scheduler->is_polling = true;
    gs_coroutine_yield(scheduler->running);
}
