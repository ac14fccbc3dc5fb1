/* The state of a host that outlives a process: forked processes share it, and so does a runner's client.
 * All-zero bytes are its initial state. Depends only on libc. */
#ifndef GS_TARGETS_HOST_SHARED_STATE_H
#define GS_TARGETS_HOST_SHARED_STATE_H

#include "base/libc/limits.h"
#include "targets/host/host.h"

#include <signal.h>
#include <time.h>

/* The signal of the host's timers. Sent to a blocked step with kill or tgkill, it ends the step: in
 * GS_STEP_ASSUMED_TIMEOUT if the blocking call has had a timeout, and otherwise with is_abandoned. */
#define GS_TIMER_SIGNAL SIGPROF

enum {
    GS_SHORTENED_TIMEOUT_FACTOR = 10, /* a multiple of the longest step that ended without a timeout */
    GS_SETUP_TIMEOUT_FACTOR = 30,     /* a multiple of timeout_s, for gs_init and a gs_reset that blocks */
    GS_MAX_HANG_LOCATIONS = 1024,
    GS_MAX_CACHED_REPORTS = 4096,
};

typedef struct gs_hang_history {
    uint64_t locations[GS_MAX_HANG_LOCATIONS]; /* of the steps that had the full timeout: a ring buffer */
    uint32_t location_count;
    bool has_blocked; /* one of them is a blocking call */

    /* Of the steps that ended without a timeout. The wall-clock time covers only objects that can block. */
    uint32_t max_step_ticks;
    int64_t max_step_time_us;

    bool has_breakpoints;         /* the loop locator is observing a step */
    bool are_breakpoints_refused; /* one has killed a process, as it does on a thread that blocks SIGTRAP */
} gs_hang_history;

/* A finding, for another thread or process to read. */
typedef struct gs_failure {
    gs_step_status status;
    uint64_t location;
    size_t label_size;
    char label[GS_MAX_OUTPUT_BYTES + 1];
    char report[GS_HOST_MAX_REPORT_BYTES];
} gs_failure;

typedef enum gs_failure_stage {
    GS_FAILURE_NONE,
    GS_FAILURE_CLAIMED,
    GS_FAILURE_LABELLED, /* only the report is incomplete */
    GS_FAILURE_COMPLETE,
} gs_failure_stage;

/* Sanitizer reports by label and location, because symbolizing one takes up to seconds. */
typedef struct gs_report_cache {
    struct {
        uint64_t key;
        uint32_t text_offset;
    } entries[GS_MAX_CACHED_REPORTS];
    uint32_t entry_count, text_size;
    char text[1 << 23];
} gs_report_cache;

struct gs_host_shared_state {
    gs_hang_history hangs;
    /* The first crash on any thread or in any child process, until a step takes it as its result. */
    _Atomic gs_failure_stage pending_stage;
    _Atomic int64_t pending_deadline_us; /* for its report */
    gs_failure pending_failure;
    gs_report_cache reports;
};

static inline int64_t gs_read_clock_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

/* Is a report being written? No timeout applies meanwhile. */
static inline bool gs_is_report_in_progress(const gs_host_shared_state *shared) {
    gs_failure_stage stage = shared->pending_stage;
    return stage != GS_FAILURE_NONE && stage != GS_FAILURE_COMPLETE &&
           gs_read_clock_us(CLOCK_MONOTONIC) < shared->pending_deadline_us;
}

#endif
