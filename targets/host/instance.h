/* The internal state of a loaded target, private to this directory. */
#ifndef GS_TARGETS_HOST_INSTANCE_H
#define GS_TARGETS_HOST_INSTANCE_H

#include "targets/host/host.h"
#include "targets/host/loop_locator.h"
#include "targets/host/overflow_heap.h"
#include "targets/host/shared_state.h"
#include "targets/host/thread_state.h"

#include <setjmp.h>
#include <ucontext.h>

enum {
    GS_MAX_DATA_REGIONS = 8,
    GS_PROBE_MAX_SCAN_BYTES = 1 << 16, /* for each region, and for the heap */
    GS_PROBE_CHUNK_BYTES = 32,
    GS_PROBE_SLOT_COUNT = 1 << 12,
    GS_PROBE_MAX_NARROW_VARIABLES = 128,
    GS_PROBE_PATH_BITMAP_BITS = 1 << 16
};

/* An address range of the target's writable data, with its contents in the initial state. */
typedef struct gs_memory_region {
    uint8_t *start;
    size_t size;
    const uint8_t *initial_bytes;
} gs_memory_region;

/* The target's state. A snapshot consists of the fixed regions, the dirty pages and the heap. */
typedef struct gs_target_memory {
    gs_memory_region data_regions[GS_MAX_DATA_REGIONS]; /* all writable data */
    size_t data_region_count;
    gs_memory_region *snapshot_regions; /* the fixed regions, then pages in the order of their first write */
    size_t fixed_region_count, fixed_size, snapshot_region_count;
    bool has_untracked_pages; /* too many pages were written: all are writable, and any may be dirty */
    uint8_t *initial_data;
    void *initial_snapshot;
} gs_target_memory;

/* The memory whose values gs_host_get_feedback reports, in chunks of eight words. */
typedef struct gs_memory_probe {
    const uint8_t *chunks[GS_HOST_MAX_VALUES * sizeof(int32_t) / GS_PROBE_CHUNK_BYTES];
    size_t chunk_count;
    struct gs_memory_access narrow_variables[GS_PROBE_MAX_NARROW_VARIABLES]; /* of 1 or 2 bytes, zero-extended
                                                                                into widened_values */
    size_t narrow_variable_count;
    alignas(GS_PROBE_CHUNK_BYTES) int32_t widened_values[GS_PROBE_MAX_NARROW_VARIABLES];
    /* Hash table from a chunk's address to its index plus one. */
    uint8_t chunk_numbers[GS_PROBE_SLOT_COUNT];
    uint8_t seen_path_bitmap[GS_PROBE_PATH_BITMAP_BITS / 8];
    uint32_t step_count;
} gs_memory_probe;

typedef enum gs_call_kind {
    GS_CALL_SETUP, /* gs_init, or the gs_reset before the initial snapshot */
    GS_CALL_RESET,
    GS_CALL_STEP,
} gs_call_kind;

typedef struct gs_step_timer {
    uint32_t tick_limit;            /* a call is abandoned after this many ticks; 0 for no limit */
    uint32_t next_observation_tick; /* of the loop locator */
    int64_t start_cpu_time_us;      /* at the call's first tick */
    int64_t final_cpu_time_us;      /* the end of the last observation; 0 until the full timeout */

    bool has_wall_timer;
    timer_t wall_timer;
    volatile int64_t wall_expiry_us;        /* 0 if it is disarmed */
    int64_t start_time_us, failure_time_us; /* of the latest call and crash, by CLOCK_MONOTONIC_COARSE */
} gs_step_timer;

typedef struct gs_host_instance {
    gs_host host;
    gs_host_options options;
    void *library;
    gs_runtime *runtime;
    gs_image image;
    /* It was built for snapshots, so it makes no system call: it cannot block, fork or start a thread. Nor
     * can it access the floating-point environment. */
    bool is_self_contained;

    bool can_read_errno;          /* otherwise that part of thread_state is constant */
    gs_thread_state thread_state; /* the target's, between calls */
    gs_thread_state initial_thread_state;
    gs_target_memory memory;
    gs_overflow_heap overflow_heap;
    gs_host_services services;
    gs_memory_probe *probe;

    gs_call_kind call_kind;
    uint32_t input;
    jmp_buf jump_buffer;
    gs_step_timer timer;
    gs_host_shared_state *shared;
    gs_loop_locator loop_locator;
    char report[GS_HOST_MAX_REPORT_BYTES];
} gs_host_instance;

static inline uint8_t *gs_get_program_counter(const ucontext_t *context) {
    return (uint8_t *)context->uc_mcontext.gregs[REG_RIP];
}

/* guard.c: running target code */

void gs_guard_open(gs_host_instance *instance);
void gs_guard_close(gs_host_instance *instance);
/* Calls `function`, or executes a step if it is NULL. Returns false on a finding. */
bool gs_guard_call_target(gs_host_instance *instance, void (*function)(void), const uint8_t *data,
                          size_t size);

/* timeout.c: hangs */

typedef struct gs_timer_decision {
    gs_step_status status; /* GS_STEP_OK lets the call continue */
    uint64_t location;
    bool is_abandoned;
} gs_timer_decision;

/* Once in each process, since a fork inherits no timer. */
void gs_timeout_start_timers(gs_host_instance *instance);
void gs_timeout_stop_wall_timer(gs_host_instance *instance);
/* The ticks serve every instance of the process. */
void gs_timeout_stop_ticks(void);
/* At the start of each call that can block. */
void gs_timeout_start_wall_clock(gs_host_instance *instance);
/* After each such call, and any other that had a tick. */
void gs_timeout_end_call(gs_host_instance *instance);
/* For GS_TIMER_SIGNAL during a call, and between two calls. */
gs_timer_decision gs_timeout_handle_signal(gs_host_instance *instance, const siginfo_t *info,
                                           const ucontext_t *context);
void gs_timeout_handle_idle_signal(gs_host_instance *instance, const siginfo_t *info);
uint32_t gs_timeout_get_shortened_ticks(const gs_host_instance *instance);

/* pending_failure.c: crashes on any thread or in any child process */

/* Fills the pending failure, with an empty report. Returns false if there already is one. */
[[nodiscard]] bool gs_failure_begin(gs_host_shared_state *shared, const char *label, size_t label_size,
                                    uint64_t location);
void gs_failure_append_report(gs_host_shared_state *shared, const char *text);
/* Returns false if no report is cached for the pending failure's label and location. */
[[nodiscard]] bool gs_failure_load_cached_report(gs_host_shared_state *shared);
void gs_failure_cache_report(gs_host_shared_state *shared);
/* Moves the pending failure into the call's result, once it is complete. Returns false if there is none. */
bool gs_failure_take(gs_host_instance *instance);
/* Waits until the children of this thread have ended or blocked, so that an early crash of one belongs to the
 * step that forked it. */
void gs_failure_wait_for_children(const gs_host_shared_state *shared);

/* snapshot.c: snapshots */

/* Locates the writable data, and maps the heap. */
bool gs_memory_open(gs_host_instance *instance, gs_fault *fault);
/* Records the current state as the initial state, or changes to GS_RESET_BY_FORK if it is too large. */
bool gs_memory_capture_initial_state(gs_host_instance *instance, gs_fault *fault);
/* Returns true if the fault at address was the first write to a protected page. The write can then be
 * retried. */
bool gs_memory_handle_write_fault(gs_host_instance *instance, const void *address);
void gs_memory_close(gs_host_instance *instance);

#endif
