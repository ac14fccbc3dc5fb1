#include "plugin/driver/fork_server.h"

#include "plugin/driver/watchdog.h"
#include "targets/host/fork_server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_COMMAND UINT32_MAX

enum {
    EXIT_CLIENT_DISCONNECTED = 99, /* exit status of a worker */
    EXIT_FORK_FAILED = 2,          /* exit status of the server */
    MAX_RUNS_PER_WORKER = 10000,   /* bounds the leaks of a harness that resets itself */
    /* afl-fuzz saves a hang only if a second run confirms it, and not while it trims or calibrates. */
    MAX_HANG_REPORT_COUNT = 3,
};

static constexpr loff_t PID_REPLY_BYTES = offsetof(gs_fork_server_shared_state, wait_status);
static constexpr loff_t FULL_REPLY_BYTES = PID_REPLY_BYTES + sizeof(int32_t);

bool gs_fork_server_init(gs_fork_server *server, gs_fault *fault) {
    server->shared_descriptor = memfd_create("greystate-fork-server", MFD_CLOEXEC);
    server->shared = MAP_FAILED;
    if (server->shared_descriptor >= 0 &&
        ftruncate(server->shared_descriptor, sizeof(gs_fork_server_shared_state)) == 0)
        server->shared = mmap(nullptr, sizeof(gs_fork_server_shared_state), PROT_READ | PROT_WRITE,
                              MAP_SHARED, server->shared_descriptor, 0);
    if (server->shared == MAP_FAILED)
        return gs_fault_set(fault, "cannot create shared memory: %s", strerror(errno));
    server->shared->command = NO_COMMAND;
    return true;
}

/* Most counters are zero, so they are tested in blocks. */
static void flush_counters(const gs_host *host, uint8_t *coverage_map) {
    uint8_t *counters = host->counters;
    size_t offset = 0;
    for (uint64_t block[4]; offset + sizeof block <= host->counter_count; offset += sizeof block) {
        memcpy(block, counters + offset, sizeof block);
        if (block[0] | block[1] | block[2] | block[3]) {
            memcpy(coverage_map + offset, counters + offset, sizeof block);
            memset(counters + offset, 0, sizeof block);
        }
    }
    memcpy(coverage_map + offset, counters + offset, host->counter_count - offset);
    memset(counters + offset, 0, host->counter_count - offset);
}

bool gs_run_with_coverage(gs_executor *executor, const uint8_t *data, size_t size, uint8_t *coverage_map) {
    bool has_passed = gs_executor_run_input(executor, data, size, coverage_map);
    if (has_passed)
        flush_counters(executor->host, coverage_map + GS_SLOT_COUNT);
    else
        memset(executor->host->counters, 0, executor->host->counter_count);
    return has_passed;
}

/* A finding sets its own slot and no other. The fuzzer then keeps one file per finding, and afl-tmin can
 * distinguish findings. Returns the slot. */
static uint32_t set_finding_slot(const gs_fork_server *server, uint64_t finding_key) {
    bool is_new = false;
    uint32_t slot = gs_finding_set_insert(&server->shared->findings, finding_key, &is_new);
    server->coverage_map[slot] = 1;
    return slot;
}

/* Sets the coverage and the wait status for outcome. Returns true if the client's timer must expire before
 * the reply. That takes time, so a known hang passes instead, with no new coverage. */
static bool publish_finding(const gs_fork_server *server, gs_run_outcome outcome) {
    gs_fork_server_shared_state *shared = server->shared;
    shared->outcome = outcome;
    shared->wait_status = gs_is_timeout(outcome.status) ? 0 : W_EXITCODE(0, outcome.signal_number);
    memset(server->coverage_map, 0, GS_SLOT_COUNT);
    if (!gs_is_timeout(outcome.status)) {
        set_finding_slot(server, outcome.finding_key);
        return false;
    }
    if (server->client_kill_signal && (outcome.status == GS_STEP_TIMEOUT ||
                                       gs_finding_set_contains(&shared->findings, outcome.finding_key))) {
        uint32_t slot = set_finding_slot(server, outcome.finding_key);
        uint8_t *report_count = &shared->hang_report_counts[slot - GS_FINDING_SLOT_OFFSET];
        if (*report_count < MAX_HANG_REPORT_COUNT) {
            ++*report_count;
            return true;
        }
        server->coverage_map[slot] = 0;
    }
    server->coverage_map[GS_STATE_SLOT_OFFSET] = 1;
    return false;
}

/* A fuzzer runs a new input several times in a row to check its stability, so the model is reloaded only
 * between two different inputs. Returns true if a reload was requested. */
static bool request_reload_if_due(const gs_fork_server *server, const uint8_t *data, size_t size) {
    gs_fork_server_shared_state *shared = server->shared;
    if (!shared->is_model_stale && !gs_file_watcher_has_changed(&server->executor->model_reader.watcher))
        return false;
    uint32_t input_hash = gs_shared_model_hash_bytes(data, size);
    shared->is_reload_requested = shared->is_model_stale && input_hash != shared->last_input_hash;
    shared->is_model_stale = true;
    shared->last_input_hash = input_hash;
    return shared->is_reload_requested;
}

/* The kernel writes directly to the shared state, here and in send_reply. So whenever a worker terminates,
 * the shared state records exactly what it has received from the client and what it has sent. */
static bool receive_command(const gs_fork_server *server) {
    while (server->shared->command == NO_COMMAND) {
        ssize_t read_size =
            read(server->command_descriptor, (void *)&server->shared->command, sizeof(uint32_t));
        if (read_size == 0 || (read_size < 0 && errno != EINTR))
            return false;
    }
    return true;
}

/* Sends what remains of the first size bytes of the reply. */
static bool send_reply(const gs_fork_server *server, loff_t size) {
    gs_fork_server_shared_state *shared = server->shared;
    while (shared->reply_bytes_sent < size)
        if (splice(server->shared_descriptor, &shared->reply_bytes_sent, server->status_descriptor, nullptr,
                   (size_t)(size - shared->reply_bytes_sent), 0) < 0 &&
            errno != EINTR)
            return false;
    return true;
}

static bool finish_run(const gs_fork_server *server) {
    if (!send_reply(server, FULL_REPLY_BYTES))
        return false;
    server->shared->command = NO_COMMAND;
    server->shared->is_run_started = false;
    return true;
}

/* Sends the id of this process, and waits until the client kills it. */
[[noreturn]] static void wait_for_client_timeout(const gs_fork_server *server) {
    server->shared->worker_pid = getpid();
    signal(server->client_kill_signal, SIG_DFL);
    while (send_reply(server, PID_REPLY_BYTES))
        pause();
    _exit(EXIT_CLIENT_DISCONNECTED);
}

static bool is_worker_restart_needed(const gs_host *host, const gs_run_outcome *outcome, unsigned run_count) {
    if (outcome->finding_key)
        return !gs_is_reusable_after_finding(host, outcome->signal_number != SIGABRT);
    return host->reset_mode != GS_RESET_BY_SNAPSHOT &&
           gs_has_reached_word_limit(host, run_count, MAX_RUNS_PER_WORKER);
}

/* The state of the server process. */
typedef struct transport_context {
    const gs_fork_server *server;
    gs_step_status timeout_status; /* of the last worker, from the watchdog */
} transport_context;

/* Returns the worker's exit status. */
static int run_worker(void *context) {
    const gs_fork_server *server = ((const transport_context *)context)->server;
    gs_fork_server_shared_state *shared = server->shared;
    int32_t worker_pid = getpid();
    bool does_client_time_runs = server->client_kill_signal && server->executor->timeout_s == 0;
    for (unsigned run_count = 1; receive_command(server); run_count++) {
        gs_executor_wait_while_paused(server->executor);
        size_t size = 0;
        const uint8_t *data = server->read_input(&size);
        if (request_reload_if_due(server, data, size))
            return 0;
        shared->worker_pid = worker_pid;
        shared->wait_status = 0;
        shared->reply_bytes_sent = 0;
        shared->outcome.finding_key = 0;
        atomic_signal_fence(memory_order_seq_cst);
        shared->is_run_started = true;
        if (does_client_time_runs && !send_reply(server, PID_REPLY_BYTES))
            break;
        if (!gs_run_with_coverage(server->executor, data, size, server->coverage_map) &&
            publish_finding(server, gs_run_outcome_from_host(server->executor->host)))
            wait_for_client_timeout(server);
        bool is_restart_needed =
            is_worker_restart_needed(server->executor->host, &shared->outcome, run_count);
        if (!finish_run(server))
            break;
        if (is_restart_needed)
            return 0;
    }
    return EXIT_CLIENT_DISCONNECTED;
}

/* Records and publishes the outcome of a run in which the worker terminated. */
static void publish_termination(const gs_fork_server *server, gs_run_outcome outcome) {
    size_t size = 0;
    const uint8_t *data = server->read_input(&size);
    gs_executor_record_outcome(server->executor, &outcome, data, size);
    if (!publish_finding(server, outcome))
        return;
    pid_t child_pid = gs_host_fork_child();
    if (child_pid < 0)
        _exit(EXIT_FORK_FAILED);
    if (child_pid == 0)
        wait_for_client_timeout(server);
    TEMP_FAILURE_RETRY(waitpid(child_pid, (int *)&server->shared->wait_status, 0));
}

static bool is_client_disconnected(const gs_fork_server *server) {
    struct pollfd request = {.fd = server->status_descriptor};
    return poll(&request, 1, 0) > 0;
}

/* Completes any run that the terminated worker left unfinished. Returns false if the client has
 * disconnected. */
static bool complete_interrupted_run(const gs_fork_server *server, int wait_status,
                                     gs_step_status timeout_status) {
    gs_fork_server_shared_state *shared = server->shared;
    gs_run_progress *progress = server->executor->progress;
    progress->phase = GS_PHASE_IDLE;
    if (!shared->is_run_started)
        return !WIFEXITED(wait_status) || WEXITSTATUS(wait_status) != EXIT_CLIENT_DISCONNECTED;
    if (shared->reply_bytes_sent == FULL_REPLY_BYTES)
        return finish_run(server);
    /* A worker also terminates, by SIGPIPE or with an exit status, if it cannot send its reply. */
    if (is_client_disconnected(server))
        return false;
    /* If the client has timed out, the slots record the progress of the run, which distinguishes hangs. */
    if (shared->reply_bytes_sent == PID_REPLY_BYTES && WIFSIGNALED(wait_status) &&
        WTERMSIG(wait_status) == server->client_kill_signal)
        shared->wait_status = wait_status;
    else
        publish_termination(server, timeout_status == GS_STEP_OK
                                        ? gs_run_outcome_from_wait_status(wait_status)
                                        : gs_run_outcome_from_timeout(timeout_status, progress->input));
    return finish_run(server);
}

static int wait_for_worker(void *context, pid_t worker_pid) {
    transport_context *self = context;
    int wait_status = 0;
    self->timeout_status = gs_watchdog_wait_for_worker(self->server->executor, worker_pid, &wait_status);
    return wait_status;
}

static bool report_worker_exit(void *context, pid_t, int wait_status) {
    const transport_context *self = context;
    const gs_fork_server *server = self->server;
    if (!complete_interrupted_run(server, wait_status, self->timeout_status))
        return false;
    if (server->shared->is_reload_requested) {
        gs_model_reader_reload(&server->executor->model_reader);
        server->shared->is_reload_requested = server->shared->is_model_stale = false;
    }
    return true;
}

[[noreturn]] void gs_fork_server_serve_requests(gs_fork_server *server) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    gs_host *host = server->executor->host;
    memset(host->counters, 0, host->counter_count);
    gs_fork_transport transport = {.context = &(transport_context){.server = server},
                                   .serve_words = run_worker,
                                   .wait_for_child = wait_for_worker,
                                   .report_exit = report_worker_exit};
    gs_host_init_fork_server(&transport);
    _exit(gs_host_run_fork_server() ? 0 : EXIT_FORK_FAILED);
}
