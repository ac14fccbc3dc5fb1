#include "targets/host/fork_server.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    const gs_fork_transport *transport;
    pid_t pid;
    volatile pid_t child_pid; /* for kill_process_groups */
    /* The target's signal handling, which each child restores. */
    sigset_t signal_mask;
    struct sigaction sigchld_action;
} server;

static void kill_process_groups(int) {
    if (server.child_pid > 0)
        kill(-server.child_pid, SIGKILL);
    kill(0, SIGKILL);
}

void gs_host_init_fork_server(const gs_fork_transport *transport) {
    assert(!server.transport);
    server.transport = transport;
    server.pid = getpid();
    /* If gs_init ignores or handles SIGCHLD, waitpid would not receive the status of a child. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &server.sigchld_action);
    if (transport->use_process_groups)
        signal(SIGTERM, kill_process_groups);
    if (transport->wait_for_child) {
        sigset_t child_signal;
        sigemptyset(&child_signal);
        sigaddset(&child_signal, SIGCHLD);
        sigprocmask(SIG_BLOCK, &child_signal, &server.signal_mask);
    }
}

static void prepare_child() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* The server may have terminated before that call. If it handles SIGTERM, it has killed this child. */
    if (server.transport->use_process_groups) {
        signal(SIGTERM, SIG_DFL);
        setpgid(0, 0);
    } else if (getppid() != server.pid) {
        _exit(0);
    }
    if (server.sigchld_action.sa_handler != SIG_DFL)
        sigaction(SIGCHLD, &server.sigchld_action, nullptr);
    if (server.transport->wait_for_child)
        sigprocmask(SIG_SETMASK, &server.signal_mask, nullptr);
}

pid_t gs_host_fork_child() {
    assert(server.transport);
    pid_t child_pid = fork();
    if (child_pid == 0)
        prepare_child();
    return child_pid;
}

/* Returns the wait status. */
static int reap_child(const gs_fork_transport *transport, pid_t child_pid) {
    if (transport->use_process_groups)
        server.child_pid = child_pid;
    int wait_status = 0;
    if (transport->wait_for_child)
        wait_status = transport->wait_for_child(transport->context, child_pid);
    else
        TEMP_FAILURE_RETRY(waitpid(child_pid, &wait_status, 0));
    if (transport->use_process_groups)
        kill(-child_pid, SIGKILL); /* processes that the target forked */
    return wait_status;
}

bool gs_host_run_fork_server() {
    const gs_fork_transport *transport = server.transport;
    for (;;) {
        pid_t child_pid = gs_host_fork_child();
        if (child_pid < 0)
            return false;
        if (child_pid == 0)
            _exit(transport->serve_words(transport->context));
        if (!transport->report_exit(transport->context, child_pid, reap_child(transport, child_pid)))
            return true;
    }
}
