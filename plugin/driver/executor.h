/* Executes fuzzer inputs on a target, and produces code coverage and *slots*. Depends only on libc.
 *
 * Slots are coverage counters for the model. They make a fuzzer keep an input that reaches a new state or
 * transition through covered code, or on which the model is wrong. State numbers are stable, so their slots
 * keep their meaning across models. Each kind of slot has a bounded range, which bounds the number of
 * entries that it adds to the corpus. */
#ifndef GS_PLUGIN_DRIVER_EXECUTOR_H
#define GS_PLUGIN_DRIVER_EXECUTOR_H

#include "plugin/driver/crash_recorder.h"
#include "plugin/driver/state_accounting.h"
#include "plugin/shared_model/comparison_log.h"
#include "plugin/shared_model/model_reader.h"
#include "plugin/shared_model/pool_control.h"
#include "targets/host/host.h"

enum {
    GS_SLOTS_PER_RANGE = 1 << 11,
    GS_STATE_SLOT_OFFSET = 0,
    GS_TRANSITION_SLOT_OFFSET = GS_SLOTS_PER_RANGE,
    GS_MISMATCH_SLOT_OFFSET = 2 * GS_SLOTS_PER_RANGE,         /* output differs from the model's */
    GS_TRANSIENT_OUTPUT_SLOT_OFFSET = 3 * GS_SLOTS_PER_RANGE, /* output of a message not in the model */
    GS_FINDING_SLOT_OFFSET = 4 * GS_SLOTS_PER_RANGE,
    GS_SLOT_COUNT = 5 * GS_SLOTS_PER_RANGE,
};

/* Deduplicates findings by label and fault address. Initialize with {}. */
typedef struct gs_finding_set {
    uint64_t keys[GS_SLOTS_PER_RANGE];
} gs_finding_set;

/* Returns the slot for key, which is unique until the range is full. Sets *is_new if key was inserted. */
uint32_t gs_finding_set_insert(gs_finding_set *set, uint64_t key, bool *is_new);
bool gs_finding_set_contains(const gs_finding_set *set, uint64_t key);

typedef enum gs_run_phase { GS_PHASE_IDLE, GS_PHASE_RESET, GS_PHASE_STEP } gs_run_phase;

/* Shared with the processes that the executor's process forks, for the watchdog. */
typedef struct gs_run_progress {
    volatile gs_run_phase phase;
    volatile uint32_t event_count;   /* resets and steps that have begun */
    volatile uint32_t input;         /* of the running step */
    volatile size_t executed_size;   /* of the running input, including the running step */
    volatile bool is_time_check_due; /* saves reading the clock at every step */
} gs_run_progress;

typedef struct gs_executor {
    gs_host *host;
    double timeout_s; /* per step; 0 if only the fuzzer has a timeout */
    gs_model_reader model_reader;
    gs_state_accounting accounting;
    gs_crash_recorder recorder;
    gs_run_progress *progress;
    gs_pool_control *pool_control; /* may be nullptr */
    const uint8_t *running_input;  /* nullptr between two inputs */
    size_t running_input_size;
    gs_comparison_log *comparison_log; /* may be nullptr */
    size_t traced_offset;              /* its request for the running input */
    void (*on_finding)(const gs_host *host);
} gs_executor;

gs_path gs_get_executable_directory(void);
/* Loads the target from the directory of this executable. run_directory may be nullptr. A process may have
 * one executor, which must not be moved. */
bool gs_executor_open(gs_executor *executor, const char *run_directory, const gs_host_options *options,
                      gs_fault *fault);
/* From now on, findings are recorded in run_directory, before options->on_finding is called. Call it before
 * any fork. */
[[nodiscard]] bool gs_executor_start_recording(gs_executor *executor, const char *run_directory,
                                               gs_fault *fault);
/* From now on, the traces that log requests are recorded. Does nothing if no input has a payload. Call it
 * before any fork. */
[[nodiscard]] bool gs_executor_enable_tracing(gs_executor *executor, gs_comparison_log *log, gs_fault *fault);
/* Call before each input. Sleeps while the fuzzer pool requests a pause. */
void gs_executor_wait_while_paused(const gs_executor *executor);
/* Resets the target, runs data, and sets slots at each step. Returns false on a finding, which executor->host
 * then holds. With a timeout_s, an input whose steps take too long in total is abandoned: it passes, with no
 * coverage. */
bool gs_executor_run_input(gs_executor *executor, const uint8_t *data, size_t size, uint8_t *slots);

typedef struct gs_run_outcome {
    uint64_t finding_key; /* 0 if there was no finding */
    gs_step_status status;
    int signal_number; /* the signal that represents the finding */
    char label[256];
} gs_run_outcome;

/* Returns the outcome for the finding that host holds. */
gs_run_outcome gs_run_outcome_from_host(const gs_host *host);
/* Returns the outcome for a process that terminated with wait_status during a run. */
gs_run_outcome gs_run_outcome_from_wait_status(int wait_status);
/* Returns the outcome for a step of the declared input that the watchdog ended with status. */
gs_run_outcome gs_run_outcome_from_timeout(gs_step_status status, uint32_t input);
/* Records an outcome that the host did not observe. */
void gs_executor_record_outcome(const gs_executor *executor, const gs_run_outcome *outcome,
                                const uint8_t *data, size_t size);

#endif
