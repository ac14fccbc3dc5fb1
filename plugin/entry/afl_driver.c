/* DIR/afl: the target executable for afl-fuzz and its tools. Standalone, it runs one input from a file or
 * standard input.
 *
 * It uses the older of AFL++'s two handshake protocols, which every release since 4.0 accepts. */
#include "plugin/driver/fork_server.h"
#include "plugin/entry/afl_environment.h"
#include "plugin/entry/error_reporting.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#define COVERAGE_MAP_VARIABLE                                                                                \
    "__AFL_SHM_ID" /* afl-fuzz also searches for this string to detect instrumentation */
#define COVERAGE_MAP_DESCRIPTOR_VARIABLE "__AFL_SHM_FD"
#define SHARED_INPUT_VARIABLE "__AFL_SHM_FUZZ_ID"
#define SHARED_INPUT_DESCRIPTOR_VARIABLE "__AFL_SHM_FUZZ_FD"

#define HAS_OPTIONS 0x80000001U
#define HAS_MAP_SIZE 0x40000000U
#define USE_SHARED_INPUT 0x01000000U

enum {
    COMMAND_DESCRIPTOR = 198,
    STATUS_DESCRIPTOR = 199,
    MAX_MAP_BYTES = 1 << 23,
    MAX_INPUT_BYTES = 1 << 30
};
enum { MAX_NICENESS_RETRIES = 20, NICENESS_RETRY_DELAY_US = 50000 };

typedef struct shared_input {
    uint32_t size;
    uint8_t data[];
} shared_input;

static const char *input_path;
static const shared_input *input_buffer;

/* Attaches the System V segment that variable names, or a POSIX one in some builds of AFL++. From AFL++ 5 on,
 * those remove the name and set descriptor_variable. Returns NULL if variable is not set. */
static void *attach_shared_memory(const char *variable, const char *descriptor_variable, size_t *size) {
    const char *name = gs_environment_get_variable(variable);
    if (!name)
        return nullptr;
    void *memory = MAP_FAILED;
    if (*name == '/') {
        const char *descriptor_text = gs_environment_get_variable(descriptor_variable);
        int descriptor =
            descriptor_text ? (int)strtol(descriptor_text, nullptr, 10) : shm_open(name, O_RDWR, 0);
        *size = (size_t)lseek(descriptor, 0, SEEK_END);
        memory = mmap(nullptr, *size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    } else {
        int segment_id = (int)strtol(name, nullptr, 10);
        struct shmid_ds status;
        if (shmctl(segment_id, IPC_STAT, &status) == 0) {
            *size = status.shm_segsz;
            memory = shmat(segment_id, nullptr, 0);
            /* The segment is then freed after its last detach, even if the fuzzer is killed. */
            shmctl(segment_id, IPC_RMID, nullptr);
        }
    }
    if (memory == MAP_FAILED)
        gs_exit_with_error("cannot attach to the fuzzer's shared memory: %s", strerror(errno));
    return memory;
}

static const uint8_t *read_input(size_t *size) {
    static uint8_t *bytes;
    static size_t capacity;
    if (input_buffer) {
        *size = input_buffer->size;
        return input_buffer->data;
    }
    int descriptor = input_path ? open(input_path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    ssize_t read_size = descriptor < 0 ? -1 : 1;
    if (!input_path)
        lseek(descriptor, 0, SEEK_SET);
    for (*size = 0; read_size > 0; *size += read_size > 0 ? (size_t)read_size : 0) {
        if (*size == capacity) {
            capacity = 2 * capacity + 4096;
            uint8_t *resized = capacity <= MAX_INPUT_BYTES ? realloc(bytes, capacity) : nullptr;
            if (!resized)
                gs_exit_with_error("the input is too large");
            bytes = resized;
        }
        read_size = read(descriptor, bytes + *size, capacity - *size);
    }
    if (read_size < 0)
        gs_exit_with_error("cannot read %s: %s", input_path ? input_path : "the input", strerror(errno));
    if (input_path)
        close(descriptor);
    return bytes;
}

static void perform_handshake(size_t map_size) {
    size_t ignored_size = 0;
    input_buffer =
        attach_shared_memory(SHARED_INPUT_VARIABLE, SHARED_INPUT_DESCRIPTOR_VARIABLE, &ignored_size);
    uint32_t handshake =
        HAS_OPTIONS | HAS_MAP_SIZE | (uint32_t)(map_size - 1) << 1 | (input_buffer ? USE_SHARED_INPUT : 0);
    if (write(STATUS_DESCRIPTOR, &handshake, sizeof handshake) != sizeof handshake ||
        (input_buffer && read(COMMAND_DESCRIPTOR, &handshake, sizeof handshake) != sizeof handshake))
        gs_exit_with_error("the fuzzer closed the connection during the handshake");
}

/* afl-fuzz starts its target in a new session. Linux divides CPU time evenly among sessions, so the fuzzer's
 * niceness applies to the target only if it is also set on the session's autogroup. */
static void set_autogroup_niceness(void) {
    int niceness = getpriority(PRIO_PROCESS, 0);
    int descriptor =
        niceness > 0 && getsid(0) == getpid() ? open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    /* The kernel limits these writes to ten per second. */
    for (int retry_count = 0;
         dprintf(descriptor, "%d", niceness) < 0 && errno == EAGAIN && retry_count < MAX_NICENESS_RETRIES;
         retry_count++)
        usleep(NICENESS_RETRY_DELAY_US);
    close(descriptor);
}

static int get_client_kill_signal(void) {
    const char *text = gs_environment_get_variable("AFL_KILL_SIGNAL");
    return text ? (int)strtol(text, nullptr, 10) : SIGKILL;
}

/* Without the plugin there is no log. */
static bool enable_tracing(gs_executor *executor, gs_fault *fault) {
    const char *descriptor = gs_environment_get_variable(GS_COMPARISON_LOG_VARIABLE);
    if (!descriptor)
        return true;
    gs_comparison_log *log = gs_comparison_log_attach((int)strtol(descriptor, nullptr, 10), fault);
    return log && gs_executor_enable_tracing(executor, log, fault);
}

int main(int argument_count, char **arguments) {
    bool is_fork_server =
        gs_environment_get_variable(COVERAGE_MAP_VARIABLE) && fcntl(STATUS_DESCRIPTOR, F_GETFD) >= 0;
    if (argument_count > 2 || (argument_count == 2 && strcmp(arguments[1], "--help") == 0) ||
        (argument_count == 1 && !is_fork_server && isatty(STDIN_FILENO)))
        gs_exit_with_error("this is a target for afl-fuzz. To run one input: %s FILE", arguments[0]);
    input_path = arguments[1];
    if (is_fork_server)
        set_autogroup_niceness();

    /* In standalone mode signals are not caught, so that a debugger stops at the fault. */
    static gs_executor executor;
    /* The other tools of AFL++ must see every hang, so they keep their own timeout. */
    bool is_fuzzing = is_fork_server && gs_get_afl_instance_directory();
    gs_host_options options = {.use_signal_handlers = is_fork_server,
                               .timeout_s = is_fuzzing ? gs_parse_timeout_option() : 0,
                               .on_finding = is_fork_server ? nullptr : gs_abort_with_finding};
    gs_fault fault = {};
    const char *run_directory = gs_environment_get_variable(GS_RUN_VARIABLE);
    if (!gs_executor_open(&executor, run_directory, &options, &fault) ||
        (is_fuzzing && run_directory && !gs_executor_start_recording(&executor, run_directory, &fault)) ||
        (is_fuzzing && !enable_tracing(&executor, &fault)))
        gs_exit_with_error("%s", fault.text);

    size_t required_size = gs_get_coverage_map_size(&executor);
    size_t available_size = required_size;
    uint8_t *coverage_map =
        attach_shared_memory(COVERAGE_MAP_VARIABLE, COVERAGE_MAP_DESCRIPTOR_VARIABLE, &available_size);
    /* A client whose map is too small reads the required size from the handshake, and restarts the driver. */
    if (is_fork_server && required_size <= MAX_MAP_BYTES)
        perform_handshake(required_size);
    if (required_size > available_size || required_size > MAX_MAP_BYTES)
        gs_exit_with_error("the target needs a map of %zu bytes: set AFL_MAP_SIZE, to at most %d",
                           required_size, MAX_MAP_BYTES);
    if (is_fork_server) {
        gs_fork_server server = {.executor = &executor,
                                 .command_descriptor = COMMAND_DESCRIPTOR,
                                 .status_descriptor = STATUS_DESCRIPTOR,
                                 .coverage_map = coverage_map,
                                 .read_input = read_input,
                                 .client_kill_signal = get_client_kill_signal()};
        if (!gs_fork_server_init(&server, &fault))
            gs_exit_with_error("%s", fault.text);
        gs_fork_server_serve_requests(&server);
    }

    size_t size = 0;
    const uint8_t *data = read_input(&size);
    static uint8_t slots[GS_SLOT_COUNT];
    if (!(coverage_map ? gs_run_with_coverage(&executor, data, size, coverage_map)
                       : gs_executor_run_input(&executor, data, size, slots)))
        gs_abort_with_finding(executor.host);
    /* Memory that the target still holds is not a leak, so exit handlers are skipped. */
    _exit(0);
}
