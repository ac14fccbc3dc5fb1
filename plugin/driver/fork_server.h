/* The transport of targets/host/fork_server.h for AFL's protocol: for each 32-bit command on
 * command_descriptor, it writes a process id and then a wait status to status_descriptor. Depends only on
 * libc.
 *
 * The server's child, the *worker*, communicates with the client directly. So a run costs two context
 * switches, and a finding costs a fork only if the reset mode requires one.
 *
 * afl-fuzz starts its timer, which covers a whole input, once it has read the process id (afl-forkserver.c,
 * afl_fsrv_run_target). So if the executor has a timeout per step, the server sends the process id only after
 * the run, and that timer expires only when the server reports a hang. */
#ifndef GS_PLUGIN_DRIVER_FORK_SERVER_H
#define GS_PLUGIN_DRIVER_FORK_SERVER_H

#include "plugin/driver/executor.h"

#include <sys/types.h>

/* Memory shared by the server and its workers. A worker can be killed at any time. */
typedef struct gs_fork_server_shared_state {
    /* The reply. It must be first, because send_reply splices from offset 0. */
    volatile int32_t worker_pid, wait_status;
    volatile uint32_t command;
    loff_t reply_bytes_sent; /* updated by the kernel */
    volatile bool is_run_started;
    bool is_model_stale, is_reload_requested; /* a newer model exists; the server must load it */
    uint32_t last_input_hash;                 /* valid while is_model_stale */
    gs_run_outcome outcome;                   /* of the last run */
    gs_finding_set findings;
    uint8_t hang_report_counts[GS_SLOTS_PER_RANGE]; /* by index in findings */
} gs_fork_server_shared_state;

typedef struct gs_fork_server {
    gs_executor *executor;
    int command_descriptor, status_descriptor;
    uint8_t *coverage_map; /* shared with the client, which clears it: slots, then counters */
    /* Returns the input of the requested run. May be called twice for the same run. */
    const uint8_t *(*read_input)(size_t *size);
    /* The signal that the client sends to the process of the reply when its own timer expires; 0 if it has no
     * timer. */
    int client_kill_signal;

    gs_fork_server_shared_state *shared;
    int shared_descriptor;
} gs_fork_server;

static inline size_t gs_get_coverage_map_size(const gs_executor *executor) {
    return GS_SLOT_COUNT + executor->host->counter_count;
}

/* Creates server->shared. A client that forks the server after this call can read the outcomes from it. */
bool gs_fork_server_init(gs_fork_server *server, gs_fault *fault);
/* Serves requests until the client disconnects or the parent process terminates. */
[[noreturn]] void gs_fork_server_serve_requests(gs_fork_server *server);
/* Runs data in this process and writes its coverage to coverage_map. Returns false on a finding. */
bool gs_run_with_coverage(gs_executor *executor, const uint8_t *data, size_t size, uint8_t *coverage_map);

#endif
