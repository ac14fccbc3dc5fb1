/* Uses vfork: fork takes time proportional to the parent's memory, and posix_spawn can neither set a
 * parent-death signal nor call a hook. The child runs in the parent's address space until it calls exec. */
#include "base/process_launcher.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAM_COUNT = 3, EXIT_EXEC_FAILED = 127 };

static void reset_signal_dispositions(bool keep_ignored) {
    for (int signal_number = 1; signal_number < NSIG; signal_number++) {
        struct sigaction action;
        if (!keep_ignored || sigaction(signal_number, nullptr, &action) != 0 || action.sa_handler != SIG_IGN)
            sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
    }
}

static bool enter_process_group(gs_process_group process_group) {
    return process_group == GS_INHERIT_PROCESS_GROUP ||
           (process_group == GS_NEW_SESSION ? setsid() : setpgid(0, 0)) >= 0;
}

static void set_parent_death_signal(int signal_number, pid_t parent_pid) {
    prctl(PR_SET_PDEATHSIG, signal_number);
    if (getppid() != parent_pid) /* the parent terminated before the call */
        _exit(EXIT_EXEC_FAILED);
}

/* A source may have the number of another destination, so all are first duplicated above the destinations. */
static bool install_descriptors(const gs_launch_options *options) {
    int count = STREAM_COUNT + (options->extra_descriptor != nullptr);
    int sources[STREAM_COUNT + 1];
    for (int i = 0; i < count; i++) {
        sources[i] = i < STREAM_COUNT ? options->streams[i] : *options->extra_descriptor;
        if (sources[i] == GS_INHERITED_DESCRIPTOR)
            continue;
        if (sources[i] == GS_NULL_DESCRIPTOR)
            sources[i] = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (sources[i] < 0 || (sources[i] = fcntl(sources[i], F_DUPFD_CLOEXEC, count)) < 0)
            return false;
    }
    for (int i = 0; i < count; i++)
        if (sources[i] != GS_INHERITED_DESCRIPTOR && dup2(sources[i], i) < 0)
            return false;
    closefrom(count);
    return true;
}

/* Returns only on failure, with errno set. */
static void exec_child(const gs_launch_options *options, pid_t parent_pid) {
    reset_signal_dispositions(options->inherits_ignored_signals);
    if (options->parent_death_signal)
        set_parent_death_signal(options->parent_death_signal, parent_pid);
    if (options->niceness)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + options->niceness);
    if (!enter_process_group(options->process_group) ||
        (options->before_exec && !options->before_exec(options->context)) || !install_descriptors(options))
        return;
    sigset_t empty_mask;
    sigemptyset(&empty_mask);
    sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
    char *const *environment = options->environment ? options->environment : environ;
    if (options->path)
        execve(options->path, options->arguments, environment);
    else
        execvpe(options->arguments[0], options->arguments, environment); /* glibc's does not allocate */
}

static int vfork_and_exec(const gs_launch_options *options, pid_t *pid) {
    volatile int error = 0;
    pid_t parent_pid = getpid();
    // NOLINTBEGIN(*.vfork, *.Vfork, bugprone-unsafe-functions)
    pid_t child_pid = vfork();
    if (child_pid == 0) {
        exec_child(options, parent_pid);
        error = errno;
        _exit(EXIT_EXEC_FAILED);
    }
    // NOLINTEND(*.vfork, *.Vfork, bugprone-unsafe-functions)
    if (child_pid < 0)
        return errno;
    if (error)
        waitpid(child_pid, nullptr, 0);
    else
        *pid = child_pid;
    return error;
}

int gs_launch_process(const gs_launch_options *options, pid_t *pid) {
    assert(options->arguments && options->arguments[0]);
    *pid = 0;
    /* A handler of the parent must not run in the child, where it would modify the parent's memory. */
    sigset_t full_mask;
    sigset_t saved_mask;
    sigfillset(&full_mask);
    pthread_sigmask(SIG_SETMASK, &full_mask, &saved_mask);
    int error = vfork_and_exec(options, pid);
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    return error;
}

void gs_close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}
