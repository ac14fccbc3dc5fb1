/* The fork server of the runner and of the fuzzers' drivers. Depends only on libc.
 *
 * The *server* holds the target in its state after gs_init, and never runs it. It forks one *child* at a
 * time, which communicates with the client directly and serves words until it must be replaced. The
 * *transport* is the protocol with the client. A process runs at most one server. */
#ifndef GS_TARGETS_HOST_FORK_SERVER_H
#define GS_TARGETS_HOST_FORK_SERVER_H

#include "targets/host/host.h"

#include <sys/types.h>

typedef struct gs_fork_transport {
    void *context; /* passed to each function */
    /* Runs in each child. Returns its exit status. */
    int (*serve_words)(void *context);
    /* Optional, for a client that does not enforce timeouts: reaps the child and returns its wait status.
     * SIGCHLD is blocked, so that sigtimedwait can wait for it. */
    int (*wait_for_child)(void *context, pid_t child_pid);
    /* Completes any request that the terminated child left unfinished. Returns false to stop the server. */
    bool (*report_exit)(void *context, pid_t child_pid, int wait_status);
    /* Each child leads a process group, which is killed when the child terminates. SIGTERM kills that group
     * and the server's. It costs system calls for each child. */
    bool use_process_groups;
} gs_fork_transport;

/* Prepares this process to be the server. The transport must outlive it. */
void gs_host_init_fork_server(const gs_fork_transport *transport);
/* Returns true when report_exit stops the server, or false with errno set if a fork fails. */
[[nodiscard]] bool gs_host_run_fork_server();
/* As fork, for report_exit. The child terminates with the server, and has the target's signal handling. */
pid_t gs_host_fork_child();

/* Returns true if a child that has served word_count words may not start another. max_word_count bounds the
 * accumulation of leaks. */
static inline bool gs_has_reached_word_limit(const gs_host *host, unsigned word_count,
                                             unsigned max_word_count) {
    return host->reset_mode == GS_RESET_BY_FORK || word_count >= max_word_count;
}

/* Restoring a snapshot undoes a finding, but not a crash's corruption of memory outside the snapshot. */
static inline bool gs_is_reusable_after_finding(const gs_host *host, bool is_crash) {
    return host->reset_mode == GS_RESET_BY_SNAPSHOT && !is_crash;
}

#endif
