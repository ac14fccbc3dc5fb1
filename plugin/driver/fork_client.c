#include "plugin/driver/fork_client.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct shared_buffer {
    size_t size;
    uint8_t data[GS_FORK_CLIENT_MAX_INPUT_BYTES];
    uint8_t coverage_map[];
} shared_buffer;

static gs_fork_server server;
static shared_buffer *buffer;
static int command_descriptor, status_descriptor; /* the client's pipe ends */

static const uint8_t *get_shared_input(size_t *size) {
    *size = buffer->size;
    return buffer->data;
}

bool gs_fork_client_start_server(gs_executor *executor, gs_fault *fault) {
    int command_pipe[2];
    int status_pipe[2];
    buffer = mmap(nullptr, sizeof *buffer + gs_get_coverage_map_size(executor), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (buffer == MAP_FAILED || pipe2(command_pipe, O_CLOEXEC) != 0 || pipe2(status_pipe, O_CLOEXEC) != 0)
        return gs_fault_set(fault, "cannot prepare a fork server: %s", strerror(errno));
    server = (gs_fork_server){.executor = executor,
                              .command_descriptor = command_pipe[0],
                              .status_descriptor = status_pipe[1],
                              .coverage_map = buffer->coverage_map,
                              .read_input = get_shared_input};
    command_descriptor = command_pipe[1];
    status_descriptor = status_pipe[0];
    if (!gs_fork_server_init(&server, fault))
        return false;
    pid_t server_pid = fork();
    if (server_pid == 0) {
        /* SIGINT from the terminal must reach only the fuzzer, which would otherwise report the termination
         * of the worker as a finding. */
        setpgid(0, 0);
        signal(SIGTTOU, SIG_IGN);
        close(command_descriptor);
        close(status_descriptor);
        gs_fork_server_serve_requests(&server);
    }
    close(server.command_descriptor);
    close(server.status_descriptor);
    return server_pid > 0 || gs_fault_set(fault, "cannot start a fork server: %s", strerror(errno));
}

static bool receive_int32(int32_t *value) {
    return TEMP_FAILURE_RETRY(read(status_descriptor, value, sizeof *value)) == sizeof *value;
}

bool gs_fork_client_run_input(const uint8_t *data, size_t size, uint8_t *slots, gs_run_outcome *outcome) {
    const gs_host *host = server.executor->host;
    buffer->size = size;
    memcpy(buffer->data, data, size);
    memset(buffer->coverage_map, 0, gs_get_coverage_map_size(server.executor));
    int32_t command = 0;
    int32_t worker_pid = 0;
    int32_t wait_status = 0;
    if (write(command_descriptor, &command, sizeof command) != sizeof command ||
        !receive_int32(&worker_pid) || !receive_int32(&wait_status))
        return false;
    *outcome = server.shared->outcome;
    if (!outcome->finding_key) {
        memcpy(slots, buffer->coverage_map, GS_SLOT_COUNT);
        memcpy(host->counters, buffer->coverage_map + GS_SLOT_COUNT, host->counter_count);
    }
    return true;
}
