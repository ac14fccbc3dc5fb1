/* A baseline fuzz driver for libFuzzer and AFL++: persistent mode, one byte per input, reset by memory
 * snapshot. A finding ends the test case, not the process.
 *
 * PEER_TARGET is the path of a coverage.so from `greystate build`. The file PEER_LOG gets a line "SECONDS
 * LABEL" at the first occurrence of each label, after a line with an empty label when fuzzing starts. */
#include "targets/host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Only AFL++'s runtime defines the map. libFuzzer reads the target's counters in place. */
extern uint8_t *__afl_area_ptr __attribute__((weak));
void __sanitizer_cov_trace_pc_guard_init(uint32_t *start, uint32_t *stop);

enum { MAX_LABEL_COUNT = 4096 };

static gs_host *host;
static FILE *finding_log;
static uint32_t *map_slots; /* consecutive */
static char *labels[MAX_LABEL_COUNT];

static _Noreturn void exit_with_error(const char *reason) {
    fprintf(stderr, "peer: %s\n", reason);
    exit(2);
}

static void log_label(const char *label, size_t size) {
    size_t i = 0;
    for (; i < MAX_LABEL_COUNT && labels[i]; i++)
        if (strncmp(labels[i], label, size) == 0 && !labels[i][size])
            return;
    if (i == MAX_LABEL_COUNT)
        exit_with_error("too many labels");
    labels[i] = strndup(label, size);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    fprintf(finding_log, "%ld.%09ld %.*s\n", now.tv_sec, now.tv_nsec, (int)size, label);
    fflush(finding_log);
}

int LLVMFuzzerInitialize(const int *argc, char **const *argv) {
    (void)argc, (void)argv;
    const char *target_path = getenv("PEER_TARGET"), *log_path = getenv("PEER_LOG");
    if (!target_path || !log_path || !(finding_log = fopen(log_path, "a")))
        exit_with_error("set PEER_TARGET, and PEER_LOG to a file that can be written");
    gs_fault fault = {0};
    host = gs_host_open(target_path, &(gs_host_options){.use_signal_handlers = true}, &fault);
    if (!host)
        exit_with_error(fault.text);
    if (host->reset_mode != GS_RESET_BY_SNAPSHOT)
        exit_with_error("this program cannot be reset by copying its memory");
    if (&__afl_area_ptr) {
        map_slots = calloc(host->counter_count, sizeof *map_slots);
        if (!map_slots)
            exit_with_error("out of memory");
        __sanitizer_cov_trace_pc_guard_init(map_slots, map_slots + host->counter_count);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!labels[0])
        log_label("", 0);
    bool is_running = gs_host_reset(host);
    for (size_t i = 0; is_running && i < size; i++)
        is_running = gs_host_step(host, data[i] % host->input_count, NULL, 0);
    if (!is_running)
        log_label(host->output, host->output_size);
    if (map_slots) {
        memcpy(__afl_area_ptr + map_slots[0], host->counters, host->counter_count);
        memset(host->counters, 0, host->counter_count);
    }
    return 0;
}
