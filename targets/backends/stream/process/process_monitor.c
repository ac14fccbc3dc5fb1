#include "targets/backends/stream/process/process_monitor.h"

#include "base/hash.h"
#include "targets/backends/stream/process/child_process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_CACHED_DESCRIPTORS = 64, ARGUMENT_COUNT = 5, NO_TIMEOUT_ARGUMENT = -1 };

typedef enum wait_kind {
    WAIT_NONE,     /* the task is running */
    WAIT_READ,     /* on the descriptor in the first argument */
    WAIT_ACCEPT,   /* for a connection */
    WAIT_CHILD,    /* for a child process; also a task that has terminated */
    WAIT_INTERNAL, /* for another task */
    WAIT_SLEEP,
    WAIT_UNKNOWN,
} wait_kind;

typedef struct task_wait {
    wait_kind kind;
    bool has_timeout;
} task_wait;

struct gs_monitored_task {
    pid_t thread_id;
    int syscall_descriptor;         /* -1 if the file is opened for each read */
    bool has_disappeared;           /* an earlier scan did not find it */
    unsigned long input_descriptor; /* its descriptor of input_inode */
    uint64_t input_inode;
    task_wait wait; /* in the last scan */
};

static const struct blocking_call {
    long number;
    wait_kind kind;
    int timeout_index; /* of the argument */
    bool is_timeout_pointer;
} blocking_calls[] = {
    {SYS_read, WAIT_READ, NO_TIMEOUT_ARGUMENT, false},
    {SYS_readv, WAIT_READ, NO_TIMEOUT_ARGUMENT, false},
    {SYS_recvfrom, WAIT_READ, NO_TIMEOUT_ARGUMENT, false},
    {SYS_recvmsg, WAIT_READ, NO_TIMEOUT_ARGUMENT, false},
    {SYS_accept, WAIT_ACCEPT, NO_TIMEOUT_ARGUMENT, false},
    {SYS_accept4, WAIT_ACCEPT, NO_TIMEOUT_ARGUMENT, false},
    {SYS_wait4, WAIT_CHILD, NO_TIMEOUT_ARGUMENT, false},
    {SYS_waitid, WAIT_CHILD, NO_TIMEOUT_ARGUMENT, false},
    {SYS_futex, WAIT_INTERNAL, 3, true},
    {SYS_nanosleep, WAIT_SLEEP, NO_TIMEOUT_ARGUMENT, false},
    {SYS_clock_nanosleep, WAIT_SLEEP, NO_TIMEOUT_ARGUMENT, false},
    {SYS_ppoll, WAIT_UNKNOWN, 2, true},
    {SYS_pselect6, WAIT_UNKNOWN, 4, true},
    {SYS_epoll_pwait, WAIT_UNKNOWN, 3, false},
    {SYS_epoll_pwait2, WAIT_UNKNOWN, 3, true},
#ifdef SYS_pause
    {SYS_pause, WAIT_INTERNAL, NO_TIMEOUT_ARGUMENT, false},
    {SYS_poll, WAIT_UNKNOWN, 2, false},
    {SYS_select, WAIT_UNKNOWN, 4, true},
    {SYS_epoll_wait, WAIT_UNKNOWN, 3, false},
#endif
};

static int open_task_file(pid_t thread_id, const char *name) {
    char path[80];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread_id, thread_id, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* `text` is empty if the file is unreadable. */
static void read_text(int descriptor, char *text, size_t capacity) {
    ssize_t size = pread(descriptor, text, capacity - 1, 0);
    text[MAX(size, 0)] = '\0';
}

static void read_task_file(pid_t thread_id, const char *name, char *text, size_t capacity) {
    int descriptor = open_task_file(thread_id, name);
    read_text(descriptor, text, capacity);
    gs_close_descriptor(&descriptor);
}

/* /proc/PID/task has two links, plus one for each thread. */
bool gs_is_single_threaded(pid_t thread_id) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", thread_id);
    struct stat status;
    return stat(path, &status) == 0 && status.st_nlink == 3;
}

/* Returns sleeping_wait if the task is in an interruptible sleep. */
static task_wait check_task_state(const gs_process_monitor *monitor, gs_monitored_task *task,
                                  task_wait sleeping_wait) {
    char text[64];
    read_task_file(task->thread_id, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (!name_end || !name_end[1]) {
        /* Its parent may have been woken during this scan. */
        bool had_disappeared = task->has_disappeared;
        task->has_disappeared = true;
        return (task_wait){.kind = had_disappeared ? WAIT_CHILD : WAIT_NONE};
    }
    if (name_end[2] != 'Z')
        return name_end[2] == 'S' ? sleeping_wait : (task_wait){};
    /* A zombie's exit is about to be published, unless it has other threads or is not observed. */
    bool is_observed =
        gs_process_tracer_is_attached(monitor->tracer) || task->thread_id == monitor->leader_pid;
    bool has_live_threads = tgkill(task->thread_id, task->thread_id, 0) == 0 &&
                            !gs_is_single_threaded(task->thread_id) && getpgid(task->thread_id) >= 0;
    return (task_wait){.kind = is_observed && !has_live_threads ? WAIT_NONE : WAIT_CHILD};
}

static task_wait classify_read(const gs_process_monitor *monitor, gs_monitored_task *task,
                               unsigned long descriptor, uint64_t input_inode) {
    if (input_inode && task->input_inode == input_inode && task->input_descriptor == descriptor)
        return (task_wait){.kind = WAIT_READ};
    char path[64];
    char link[48] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%lu", task->thread_id, descriptor);
    const char *inode_text = readlink(path, link, sizeof link - 1) > 0 ? strstr(link, ":[") : nullptr;
    if (input_inode && inode_text && strtoull(inode_text + 2, nullptr, 10) == input_inode) {
        task->input_inode = input_inode;
        task->input_descriptor = descriptor;
        return (task_wait){.kind = WAIT_READ};
    }
    /* The tree inherits no anonymous pipe other than the channel's. */
    return check_task_state(
        monitor, task, (task_wait){.kind = g_str_has_prefix(link, "pipe:") ? WAIT_INTERNAL : WAIT_UNKNOWN});
}

static task_wait classify_timed_call(const struct blocking_call *call, const unsigned long *arguments) {
    if (call->timeout_index == NO_TIMEOUT_ARGUMENT)
        return (task_wait){call->kind, call->kind == WAIT_SLEEP};
    unsigned long timeout = arguments[call->timeout_index];
    bool has_timeout = call->is_timeout_pointer ? timeout != 0 : (int)timeout >= 0;
    /* The first argument is 0 if select or poll has no descriptors. */
    return (task_wait){has_timeout && arguments[0] == 0 ? WAIT_SLEEP : call->kind, has_timeout};
}

/* The file holds "running", or the call's number, which is -1 outside a call, and its arguments. */
static task_wait classify_task(const gs_process_monitor *monitor, gs_monitored_task *task,
                               uint64_t input_inode) {
    char text[160];
    if (task->syscall_descriptor >= 0)
        read_text(task->syscall_descriptor, text, sizeof text);
    else
        read_task_file(task->thread_id, "syscall", text, sizeof text);
    if (text[0] == 'r')
        return (task_wait){};
    char *cursor = text;
    long number = text[0] ? strtol(text, &cursor, 10) : -1;
    unsigned long arguments[ARGUMENT_COUNT];
    for (size_t i = 0; i < ARGUMENT_COUNT; i++)
        arguments[i] = strtoul(cursor, &cursor, 16);
    for (size_t i = 0; i < G_N_ELEMENTS(blocking_calls); i++) {
        if (blocking_calls[i].number != number)
            continue;
        if (blocking_calls[i].kind == WAIT_READ)
            return classify_read(monitor, task, arguments[0], input_inode);
        /* A terminating thread closes its connections while it still shows the call that it was killed in. */
        task_wait wait = classify_timed_call(&blocking_calls[i], arguments);
        return input_inode ? wait : check_task_state(monitor, task, wait);
    }
    /* restart_syscall resumes a timed wait that a signal interrupted. */
    return check_task_state(monitor, task, (task_wait){WAIT_UNKNOWN, number == SYS_restart_syscall});
}

/* Without a tracer, a process whose parent has terminated is missed. */
static void append_descendants(pid_t pid, gs_thread_ids *thread_ids) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) directory = g_dir_open(path, 0, nullptr);
    for (const char *name = nullptr; directory && (name = g_dir_read_name(directory));) {
        pid_t thread_id = (pid_t)strtol(name, nullptr, 10);
        gs_push(*thread_ids, thread_id);
        char children[4096];
        read_task_file(thread_id, "children", children, sizeof children);
        char *cursor = children;
        for (long child_pid = 0; (child_pid = strtol(cursor, &cursor, 10)) > 0;)
            append_descendants((pid_t)child_pid, thread_ids);
    }
}

static void destroy_task(gs_monitored_task *task) {
    gs_close_descriptor(&task->syscall_descriptor);
    g_free(task);
}

/* Moves the task of thread_id to `index`, and creates it if it is not at or after `index`. */
static void move_task_to_index(gs_process_monitor *monitor, pid_t thread_id, size_t index) {
    size_t old_index = index;
    while (old_index < monitor->tasks.count && monitor->tasks.at[old_index]->thread_id != thread_id)
        old_index++;
    if (old_index == monitor->tasks.count) {
        gs_monitored_task task = {
            .thread_id = thread_id,
            .syscall_descriptor = index < MAX_CACHED_DESCRIPTORS ? open_task_file(thread_id, "syscall") : -1};
        gs_push(monitor->tasks, g_memdup2(&task, sizeof task));
    }
    gs_monitored_task *task = monitor->tasks.at[old_index];
    monitor->tasks.at[old_index] = monitor->tasks.at[index];
    monitor->tasks.at[index] = task;
}

/* Returns true if the set of tasks has changed. */
static bool update_tasks(gs_process_monitor *monitor) {
    bool is_traced = gs_process_tracer_is_attached(monitor->tracer);
    if (is_traced && monitor->generation == gs_process_tracer_get_generation(monitor->tracer))
        return false;
    monitor->thread_ids.count = 0;
    if (is_traced)
        monitor->generation = gs_process_tracer_list_tasks(monitor->tracer, &monitor->thread_ids);
    else
        append_descendants(monitor->leader_pid, &monitor->thread_ids);
    size_t old_count = monitor->tasks.count;
    for (size_t i = 0; i < monitor->thread_ids.count; i++)
        move_task_to_index(monitor, monitor->thread_ids.at[i], i);
    bool has_changed =
        is_traced || monitor->tasks.count != old_count || old_count != monitor->thread_ids.count;
    while (monitor->tasks.count > monitor->thread_ids.count)
        destroy_task(gs_pop(monitor->tasks));
    return has_changed;
}

static gs_process_activity sample_tasks(gs_process_monitor *monitor, uint64_t input_inode,
                                        bool should_ignore_load) {
    gs_process_activity activity = {};
    for (size_t i = 0; i < monitor->tasks.count && (should_ignore_load || !activity.is_running); i++) {
        gs_monitored_task *task = monitor->tasks.at[i];
        task->wait = classify_task(monitor, task, input_inode);
        wait_kind kind = task->wait.kind;
        activity.is_running |= kind == WAIT_NONE;
        activity.has_acceptor |= kind == WAIT_ACCEPT;
        activity.has_unknown_wait |= kind == WAIT_UNKNOWN || kind == WAIT_NONE;
        activity.reader_id = kind == WAIT_READ ? task->thread_id : activity.reader_id;
        activity.sleeper_id = kind == WAIT_SLEEP ? task->thread_id : activity.sleeper_id;
        activity.timer_count += task->wait.has_timeout;
    }
    activity.is_running &= !should_ignore_load || !activity.reader_id;
    return activity;
}

/* The result changes whenever one of the tasks is scheduled. */
static uint64_t hash_scheduler_statistics(const gs_process_monitor *monitor) {
    uint64_t hash = 0;
    for (size_t i = 0; i < monitor->tasks.count; i++) {
        char text[80];
        read_task_file(monitor->tasks.at[i]->thread_id, "schedstat", text, sizeof text);
        hash = gs_hash_bytes(hash, text, strlen(text));
    }
    return hash;
}

/* Tasks are sampled in turn, so one may wake another that has been sampled already, and then block. */
static bool is_sample_consistent(gs_process_monitor *monitor, uint64_t input_inode) {
    size_t communicating_count = 0;
    for (size_t i = 0; i < monitor->tasks.count; i++)
        communicating_count +=
            monitor->tasks.at[i]->wait.kind == WAIT_READ || monitor->tasks.at[i]->wait.kind == WAIT_INTERNAL;
    if (communicating_count == 1)
        return true;
    uint64_t statistics_hash = hash_scheduler_statistics(monitor);
    gs_process_activity activity = sample_tasks(monitor, input_inode, false);
    return gs_is_waiting_for_input(&activity) && statistics_hash == hash_scheduler_statistics(monitor);
}

gs_process_activity gs_process_monitor_scan_tasks(gs_process_monitor *monitor, uint64_t input_inode,
                                                  bool should_ignore_load) {
    update_tasks(monitor);
    gs_process_activity activity = sample_tasks(monitor, input_inode, should_ignore_load);
    if (activity.is_running || !monitor->tasks.count ||
        (gs_is_waiting_for_input(&activity) && !is_sample_consistent(monitor, input_inode)) ||
        update_tasks(monitor))
        return (gs_process_activity){.is_running = true};
    gs_process_tracer_dismiss_faults(monitor->tracer);
    return activity;
}

void gs_process_monitor_clear(gs_process_monitor *monitor) {
    while (monitor->tasks.count)
        destroy_task(gs_pop(monitor->tasks));
    gs_release(monitor->tasks);
    gs_release(monitor->thread_ids);
    *monitor = (gs_process_monitor){};
}
