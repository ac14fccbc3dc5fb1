/* Invariant: an exit is published before its task is reaped, and the task is listed until after that. So
 * whoever sees a task disappear, or sees its parent react, also sees the exit. */
#include "targets/backends/stream/process/process_tracer.h"

#include "base/system_error.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Virtual machines handle SIGSEGV routinely, and each stack trace takes milliseconds. */
enum { MAX_HANDLED_FAULT_SITES = 4 };

typedef struct traced_task {
    pid_t thread_id;
    bool is_transient;

    /* Used in the first thread of a process. */
    gs_process_exit fault; /* the members that describe its pending fault signal */
    bool is_fault_fatal;   /* no handler is installed */
    unsigned fault_epoch, handled_fault_count;
} traced_task;

struct gs_process_tracer {
    GThread *thread;
    int handshake_sockets[2]; /* the tracer's end and the child's */
    gs_map *name_cache;
    bool should_trace;
    atomic_bool is_attached, is_ready, is_stopping;
    atomic_uint generation, fault_epoch, exit_count;

    GMutex mutex;     /* guards the following; only the thread modifies leader_pid and `tasks` */
    pid_t leader_pid; /* 0 once its process group id may be reused */
    GS_VECTOR(traced_task) tasks;
    GQueue exits;
};

bool gs_is_fault_signal(int signal_number) {
    return signal_number == SIGSEGV || signal_number == SIGBUS || signal_number == SIGILL ||
           signal_number == SIGFPE || signal_number == SIGABRT || signal_number == SIGTRAP ||
           signal_number == SIGSYS;
}

static traced_task *find_task(gs_process_tracer *self, pid_t thread_id) {
    for (size_t i = self->tasks.count; i-- > 0;)
        if (self->tasks.at[i].thread_id == thread_id)
            return &self->tasks.at[i];
    return nullptr;
}

/* A new task and its creator report in either order, so the task may be listed or even reaped already. */
static void add_task(gs_process_tracer *self, pid_t thread_id) {
    if (find_task(self, thread_id) || getpgid(thread_id) < 0)
        return;
    g_autoptr(GMutexLocker) locker [[maybe_unused]] = g_mutex_locker_new(&self->mutex);
    gs_push(self->tasks, (traced_task){.thread_id = thread_id, .is_transient = self->is_ready});
    self->generation++;
}

static void remove_task(gs_process_tracer *self, pid_t thread_id) {
    g_autoptr(GMutexLocker) locker [[maybe_unused]] = g_mutex_locker_new(&self->mutex);
    traced_task *task = find_task(self, thread_id);
    if (task)
        *task = gs_pop(self->tasks);
    self->generation++;
}

static uint64_t parse_status_field(const char *status, const char *key, unsigned base) {
    const char *field = strstr(status, key);
    return field ? g_ascii_strtoull(field + strlen(key), nullptr, base) : 0;
}

static bool has_pending_fault(const gs_process_tracer *self, const traced_task *process) {
    return process->fault.fault_signal &&
           (process->is_fault_fatal || process->fault_epoch == self->fault_epoch);
}

static void record_fault(gs_process_tracer *self, pid_t thread_id, int signal_number) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", thread_id);
    g_autofree char *status = nullptr;
    siginfo_t info = {};
    if (ptrace(PTRACE_GETSIGINFO, thread_id, nullptr, &info) ||
        !g_file_get_contents(path, &status, nullptr, nullptr))
        return;
    traced_task *process = find_task(self, (pid_t)parse_status_field(status, "\nTgid:", 10));
    uint64_t signal_mask = UINT64_C(1) << (signal_number - 1);
    if (!process || parse_status_field(status, "\nSigIgn:", 16) & signal_mask)
        return;
    bool is_fatal = !(parse_status_field(status, "\nSigCgt:", 16) & signal_mask);
    bool is_hardware_fault = info.si_code > 0;
    /* A crash handler that raises a signal would otherwise be the site of every crash. */
    if (is_hardware_fault || !has_pending_fault(self, process)) {
        process->fault =
            (gs_process_exit){.fault_signal = signal_number, .is_hardware_fault = is_hardware_fault};
        if (is_fatal || process->handled_fault_count++ < MAX_HANDLED_FAULT_SITES)
            process->fault.site = gs_find_crash_site(process->thread_id, thread_id, self->name_cache);
    }
    process->is_fault_fatal = is_fatal;
    process->fault_epoch = self->fault_epoch;
}

static void resume_task(gs_process_tracer *self, pid_t thread_id, int stop_code) {
    int signal_number = stop_code & 0xff;
    int event = stop_code >> 8;
    unsigned long new_thread_id = 0;
    if (event == PTRACE_EVENT_STOP)
        add_task(self, thread_id);
    else if (event && ptrace(PTRACE_GETEVENTMSG, thread_id, nullptr, &new_thread_id) == 0)
        add_task(self, (pid_t)new_thread_id);
    else if (!event && gs_is_fault_signal(signal_number))
        record_fault(self, thread_id, signal_number);
    bool is_group_stop = event == PTRACE_EVENT_STOP && signal_number != SIGTRAP;
    ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, thread_id, nullptr, event ? 0L : (long)signal_number);
}

static gs_process_exit describe_exit(gs_process_tracer *self, const siginfo_t *info) {
    const traced_task *process = find_task(self, info->si_pid);
    int signal_number = info->si_code == CLD_EXITED ? 0 : info->si_status;
    bool is_caused_by_fault =
        process && has_pending_fault(self, process) &&
        (process->is_fault_fatal || (signal_number ? gs_is_fault_signal(signal_number) : info->si_status));
    gs_process_exit exit = is_caused_by_fault ? process->fault : (gs_process_exit){};
    if (!is_caused_by_fault && gs_is_fault_signal(signal_number))
        exit.fault_signal = signal_number;
    exit.wait_status = W_EXITCODE(signal_number ? 0 : info->si_status, signal_number);
    exit.is_leader = info->si_pid == self->leader_pid;
    exit.is_transient = process && process->is_transient;
    return exit;
}

static void publish_exit(gs_process_tracer *self, const siginfo_t *info) {
    gs_process_exit exit = describe_exit(self, info);
    bool is_process = tgkill(info->si_pid, info->si_pid, 0) == 0 || errno != ESRCH;
    bool is_stopped_on_request = self->is_stopping && exit.wait_status == SIGKILL && !exit.fault_signal;
    g_autoptr(GMutexLocker) locker [[maybe_unused]] = g_mutex_locker_new(&self->mutex);
    if ((exit.is_leader || (is_process && exit.wait_status)) && !is_stopped_on_request) {
        g_queue_push_tail(&self->exits, g_memdup2(&exit, sizeof exit));
        self->exit_count++;
    }
    if (exit.is_leader) {
        self->is_stopping = true;
        kill(-self->leader_pid, SIGKILL);
        self->leader_pid = 0;
    }
}

/* Returns false if no observed task matches. __WNOTHREAD leaves the children of other threads alone. */
static bool handle_next_event(gs_process_tracer *self, idtype_t id_type, pid_t id) {
    int options = WEXITED | __WALL | (self->is_attached ? __WNOTHREAD : 0);
    siginfo_t info = {};
    if (waitid(id_type, (id_t)id, &info, options | WNOWAIT))
        return errno == EINTR;
    if (info.si_code == CLD_TRAPPED) {
        resume_task(self, info.si_pid, info.si_status);
        return true;
    }
    pid_t thread_id = info.si_pid;
    publish_exit(self, &info);
    waitid(P_PID, (id_t)thread_id, &info, options);
    remove_task(self, thread_id);
    return true;
}

/* When the thread returns, the kernel detaches the processes that have left the process group. */
static void *run_tracer(void *context) {
    constexpr long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    gs_process_tracer *self = context;
    pid_t pid = 0;
    if (read(self->handshake_sockets[0], &pid, sizeof pid) != sizeof pid)
        return nullptr;
    self->is_attached = self->should_trace && ptrace(PTRACE_SEIZE, pid, nullptr, options) == 0;
    g_mutex_lock(&self->mutex);
    self->leader_pid = pid;
    g_mutex_unlock(&self->mutex);
    add_task(self, pid);
    shutdown(self->handshake_sockets[0], SHUT_WR);
    /* The wait fails if this process ignores SIGCHLD, and the kernel has reaped an untraced child. */
    while (self->leader_pid)
        if (!handle_next_event(self, self->is_attached ? P_ALL : P_PID, pid))
            publish_exit(self, &(siginfo_t){.si_code = CLD_EXITED, .si_pid = pid});
    while (self->is_attached && handle_next_event(self, P_PGID, pid))
        continue;
    return nullptr;
}

gs_process_tracer *gs_process_tracer_create(bool should_trace, gs_map *name_cache, gs_fault *fault) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets)) {
        gs_fault_set_system_error(fault, errno, "cannot create a socket pair");
        return nullptr;
    }
    gs_process_tracer *self = g_new(gs_process_tracer, 1);
    *self = (gs_process_tracer){.handshake_sockets = {sockets[0], sockets[1]},
                                .name_cache = name_cache,
                                .should_trace = should_trace};
    g_mutex_init(&self->mutex);
    if ((self->thread = g_thread_try_new(nullptr, run_tracer, self, nullptr)))
        return self;
    gs_fault_set_system_error(fault, EAGAIN, "cannot create the tracer thread"); /* GLib returns no other */
    gs_process_tracer_destroy(self);
    return nullptr;
}

void gs_process_tracer_attach_caller(const gs_process_tracer *tracer) {
    pid_t pid = getpid();
    close(tracer->handshake_sockets[0]); /* so that the read also ends if the parent terminates */
    if (write(tracer->handshake_sockets[1], &pid, sizeof pid) != sizeof pid ||
        read(tracer->handshake_sockets[1], &pid, sizeof pid) != 0)
        _exit(EXIT_FAILURE);
}

void gs_process_tracer_stop(gs_process_tracer *tracer) {
    if (!tracer->thread)
        return;
    shutdown(tracer->handshake_sockets[1], SHUT_WR); /* there may be no child */
    g_mutex_lock(&tracer->mutex);
    tracer->is_stopping = true;
    if (tracer->leader_pid)
        kill(-tracer->leader_pid, SIGKILL);
    g_mutex_unlock(&tracer->mutex);
    g_thread_join(g_steal_pointer(&tracer->thread));
}

void gs_process_tracer_destroy(gs_process_tracer *tracer) {
    if (!tracer)
        return;
    gs_process_tracer_stop(tracer);
    close(tracer->handshake_sockets[0]);
    close(tracer->handshake_sockets[1]);
    g_queue_clear_full(&tracer->exits, g_free);
    gs_release(tracer->tasks);
    g_mutex_clear(&tracer->mutex);
    g_free(tracer);
}

bool gs_process_tracer_is_attached(const gs_process_tracer *tracer) {
    return tracer->is_attached;
}

bool gs_process_tracer_pop_exit(gs_process_tracer *tracer, gs_process_exit *exit) {
    if (!tracer->exit_count)
        return false;
    g_autoptr(GMutexLocker) locker [[maybe_unused]] = g_mutex_locker_new(&tracer->mutex);
    g_autofree gs_process_exit *oldest = g_queue_pop_head(&tracer->exits);
    *exit = *oldest;
    tracer->exit_count--;
    return true;
}

void gs_process_tracer_mark_ready(gs_process_tracer *tracer) {
    tracer->is_ready = true;
}

void gs_process_tracer_dismiss_faults(gs_process_tracer *tracer) {
    tracer->fault_epoch++;
}

unsigned gs_process_tracer_get_generation(const gs_process_tracer *tracer) {
    return tracer->generation;
}

unsigned gs_process_tracer_list_tasks(gs_process_tracer *tracer, gs_thread_ids *thread_ids) {
    g_autoptr(GMutexLocker) locker [[maybe_unused]] = g_mutex_locker_new(&tracer->mutex);
    gs_resize(*thread_ids, tracer->tasks.count);
    for (size_t i = 0; i < tracer->tasks.count; i++)
        thread_ids->at[i] = tracer->tasks.at[i].thread_id;
    return tracer->generation;
}
