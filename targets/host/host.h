/* Runs a built target in this process. The learner, the runner and both fuzz drivers use this interface, so
 * they reset and step a target identically. Depends only on libc. */
#ifndef GS_TARGETS_HOST_HOST_H
#define GS_TARGETS_HOST_HOST_H

#include "base/libc/fault.h"
#include "targets/host/step_status.h"

#include <greystate/harness.h>

typedef enum gs_reset_mode {
    GS_RESET_BY_SNAPSHOT, /* the target's whole state is its writable data and the runtime's heap */
    GS_RESET_BY_HARNESS,  /* calls gs_reset; after a finding the process cannot be reused */
    GS_RESET_BY_FORK,     /* a process serves one word: fork after gs_host_open, then call gs_host_reset */
} gs_reset_mode;

enum { GS_HOST_MAX_REPORT_BYTES = 1 << 16 };

typedef struct gs_host gs_host;
typedef struct gs_host_shared_state gs_host_shared_state;

typedef struct gs_host_options {
    /* Convert fatal signals in target code into findings. Otherwise the existing signal dispositions apply.
     * gs_error, exit, abort and assert are findings either way. */
    bool use_signal_handlers;
    /* A step is a hang after this much CPU time, or if it is blocked after this much wall-clock time. 0
     * disables it. Needs use_signal_handlers. */
    double timeout_s;
    /* Exclude pages of large data regions from snapshots until they are written. A debugger would stop at
     * each first write. Needs use_signal_handlers. */
    bool use_dirty_page_tracking;

    bool is_load_only;   /* only `inputs` may be used: gs_init is not called, and no step may run */
    bool use_fork_reset; /* use GS_RESET_BY_FORK in place of snapshots */
    gs_host_shared_state *shared_state; /* optional: see shared_state.h. By default the host maps its own */

    /* Optional, with timeout_s: called from a signal handler every few milliseconds of the target's CPU time.
     * If it returns true, the step or gs_init is abandoned. */
    bool (*is_cancelled)(const void *context);
    const void *cancellation_context;

    /* Optional: called on a finding while the target's frames are still on the stack. */
    void (*on_finding)(const gs_host *host);
} gs_host_options;

struct gs_host {
    const gs_input *inputs;
    uint32_t input_count;
    /* The object's mode, except that GS_RESET_BY_FORK replaces snapshots if the initial state is too large.
     */
    gs_reset_mode reset_mode;
    uint8_t *counters; /* edge counters, if this build has them; outside every snapshot */
    size_t counter_count;
    bool use_full_timeout; /* set by the caller: no step ends in GS_STEP_ASSUMED_TIMEOUT */

    /* The result of the last step. After a finding, output is its label. */
    const char *output; /* not NUL-terminated */
    size_t output_size; /* above GS_MAX_OUTPUT_BYTES if the output was truncated */
    gs_step_status status;
    bool is_abandoned; /* it was ended early and has no result, although status is GS_STEP_ASSUMED_TIMEOUT */
    volatile uint32_t tick_count; /* timer ticks during the step; above 0 for every slow one */
    uint64_t fault_address;       /* offset in the image, so equal in every process that loads this object */
    /* After a finding, and already in on_finding: what the target wrote as it failed, such as an assertion or
     * a sanitizer's report. NUL-terminated, shorter than GS_HOST_MAX_REPORT_BYTES, and empty if there is
     * none. */
    const char *report;
};

/* Loads one of the shared objects of manifest.h and runs gs_init. An object with counters calls the
 * __sanitizer_cov_* functions that the executable exports, and no-op stubs for the others. */
gs_host *gs_host_open(const char *path, const gs_host_options *options, gs_fault *fault);
void gs_host_close(gs_host *host);

/* Enters the initial state. Returns false if gs_reset produced a finding. */
bool gs_host_reset(gs_host *host);
/* Executes one step of a declared input. If data is NULL, the declared payload is used. Returns false on a
 * finding, after which only a reset or a restore may follow. */
bool gs_host_step(gs_host *host, uint32_t input, const uint8_t *data, size_t size);

/* Returns roughly how many fast steps would take as long as the last step, so that budgets bound the time of
 * slow ones. A tick can fall in a step of any length, and a few if the machine stalls. Those are free, which
 * keeps a fast target's runs reproducible. */
static inline uint64_t gs_host_get_delay_work_units(const gs_host *host) {
    constexpr uint64_t work_units_per_tick = 10'000;
    constexpr uint32_t free_tick_count = 2;
    return host->tick_count > free_tick_count ? (host->tick_count - 1) * work_units_per_tick : 0;
}

enum { GS_HOST_MAX_VALUES = 768 };

/* For the last step in the fast build, stores its store_path_hash and up to GS_HOST_MAX_VALUES memory words
 * and hints in values. Returns the value count. */
uint32_t gs_host_get_feedback(gs_host *host, int32_t *values, uint64_t *store_path_hash);

/* A comparison of a constant with a word of memory. */
typedef struct gs_comparison {
    uint32_t code_offset; /* identifies the comparison instruction */
    uint32_t value_index; /* into the values of gs_host_get_feedback */
    int32_t operand, constant;
} gs_comparison;

enum { GS_HOST_MAX_COMPARISONS = 4096 };

/* Executes a step in comparison_host. Of its first GS_HOST_MAX_COMPARISONS comparisons, stores those of
 * memory words that fast_host, the fast build of the same target, tracks. Returns their count. A step that
 * takes much longer than any that returned in fast_host is abandoned. */
size_t gs_host_trace_comparisons(gs_host *comparison_host, const gs_host *fast_host, uint32_t input,
                                 const uint8_t *data, size_t size, gs_comparison *comparisons);

/* Only for GS_RESET_BY_SNAPSHOT. */

/* Returns false if the current state is too large for a snapshot. Steps, resets and restores still work. */
[[nodiscard]] bool gs_host_can_save_snapshot(const gs_host *host);
/* The size depends on the heap in use. */
size_t gs_host_get_snapshot_size(const gs_host *host);
void gs_host_save_snapshot(const gs_host *host, void *snapshot);
void gs_host_restore_snapshot(gs_host *host, const void *snapshot);

#endif
