#include "plugin/driver/executor.h"

#include "base/libc/limits.h"
#include "base/libc/random.h"
#include "plugin/driver/comparison_recorder.h"
#include "plugin/driver/key_set.h"
#include "targets/host/objects.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CRASH_PREFIX "crash:SIG"

/* An input is abandoned after MIN_INPUT_BUDGET_MS, if it has run MIN_BUDGET_STEP_COUNT steps or has taken
 * INPUT_TIMEOUT_FACTOR times timeout_s. So long words of fast steps are cheap, and short words of slow steps
 * complete. */
enum { MIN_INPUT_BUDGET_MS = 1000, MIN_BUDGET_STEP_COUNT = 64, INPUT_TIMEOUT_FACTOR = 10 };

enum {
    DISTINCT_STATE_COUNT = 256, /* later states share the slots of their class */
    COUNTER_BLOCK_SIZE = 64,
};

static gs_executor *open_executor; /* for handle_finding, which has no context parameter */

/* Defined only in an executable that was linked with the sanitizers. */
extern void __asan_init(void) __attribute__((weak));

/* A sanitizer report must end in a signal, which is what the AFL++ tools and a debugger detect. */
// NOLINTBEGIN(misc-use-internal-linkage): the sanitizers call these
const char *__asan_default_options(void) {
    return "abort_on_error=1:detect_leaks=0:allocator_may_return_null=1";
}

const char *__ubsan_default_options(void) {
    return "abort_on_error=1:print_stacktrace=1";
}
// NOLINTEND(misc-use-internal-linkage)

uint32_t gs_finding_set_insert(gs_finding_set *set, uint64_t key, bool *is_new) {
    uint32_t index = gs_find_key_index(set->keys, GS_SLOTS_PER_RANGE, key);
    *is_new = set->keys[index] == 0;
    if (*is_new)
        set->keys[index] = key;
    return GS_FINDING_SLOT_OFFSET + index;
}

bool gs_finding_set_contains(const gs_finding_set *set, uint64_t key) {
    return set->keys[gs_find_key_index(set->keys, GS_SLOTS_PER_RANGE, key)] == key;
}

gs_path gs_get_executable_directory(void) {
    gs_path executable_path;
    return gs_path_get_parent(realpath("/proc/self/exe", executable_path.text) ? executable_path.text : "");
}

static gs_pool_control *map_pool_control(const char *run_directory) {
    gs_path path = gs_path_join(run_directory, GS_POOL_CONTROL_FILE);
    int descriptor = open(path.text, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return nullptr;
    struct stat status;
    void *mapping = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && status.st_size == sizeof(gs_pool_control))
        mapping = mmap(nullptr, sizeof(gs_pool_control), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return mapping == MAP_FAILED ? nullptr : mapping;
}

static uint64_t compute_finding_key(const char *label, size_t size, uint64_t fault_address) {
    uint64_t key = gs_mix_bits(gs_hash_combine(gs_shared_model_hash_bytes(label, size), fault_address));
    return key ? key : 1;
}

static size_t get_label_size(const gs_host *host) {
    return host->output_size < GS_MAX_OUTPUT_BYTES ? host->output_size : GS_MAX_OUTPUT_BYTES;
}

static void handle_finding(const gs_host *host) {
    const gs_executor *executor = open_executor;
    executor->progress->phase = GS_PHASE_IDLE;
    gs_observed_crash crash = {
        .key = compute_finding_key(host->output, get_label_size(host), host->fault_address),
        .status = host->status,
        .location = host->fault_address,
        .label = host->output,
        .label_size = get_label_size(host),
        .report = host->report,
        .executed_size = executor->progress->executed_size};
    if (executor->running_input)
        gs_crash_recorder_record_crash(&executor->recorder, &crash, executor->running_input,
                                       executor->running_input_size);
    if (executor->on_finding)
        executor->on_finding(host);
}

bool gs_executor_open(gs_executor *executor, const char *run_directory, const gs_host_options *options,
                      gs_fault *fault) {
    assert(!open_executor);
    open_executor = executor;
    executor->timeout_s = options->timeout_s;
    executor->on_finding = options->on_finding;
    executor->pool_control = run_directory ? map_pool_control(run_directory) : nullptr;
    executor->progress =
        mmap(nullptr, sizeof *executor->progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (executor->progress == MAP_FAILED)
        return gs_fault_set(fault, "cannot map shared memory: %s", strerror(errno));
    gs_path directory = gs_get_executable_directory();
    if (!gs_model_reader_open(&executor->model_reader, directory.text, run_directory, fault))
        return false;
    gs_path object_path =
        gs_path_join(directory.text, __asan_init ? GS_SANITIZED_OBJECT : GS_COVERAGE_OBJECT);
    gs_host_options host_options = *options;
    host_options.on_finding = handle_finding;
    executor->host = gs_host_open(object_path.text, &host_options, fault);
    if (!executor->host)
        return false;
    if (executor->host->input_count != executor->model_reader.codec.input_count)
        return gs_fault_set(fault, "the files in %s come from different builds: build the target again",
                            directory.text);
    return true;
}

bool gs_executor_start_recording(gs_executor *executor, const char *run_directory, gs_fault *fault) {
    return gs_crash_recorder_open(&executor->recorder, run_directory,
                                  __asan_init ? GS_VARIANT_SANITIZED : GS_VARIANT_COVERAGE) ||
           gs_fault_set(fault, "cannot map shared memory for the crash records: %s", strerror(errno));
}

bool gs_executor_enable_tracing(gs_executor *executor, gs_comparison_log *log, gs_fault *fault) {
    if (!gs_codec_has_payloads(&executor->model_reader.codec))
        return true;
    executor->comparison_log = log;
    return gs_comparison_recorder_open(log, fault);
}

void gs_executor_wait_while_paused(const gs_executor *executor) {
    gs_pool_control *control = executor->pool_control;
    if (!control || !control->pause_end_time_ms)
        return;
    /* Wraps around to a large value if the pause is over. The coarse clock lags behind the pool's. */
    uint64_t remaining_ms = control->pause_end_time_ms - gs_get_coarse_time_ms();
    if (remaining_ms > 2 * GS_MAX_PAUSE_MS)
        return;
    control->paused_count++;
    usleep((useconds_t)remaining_ms * 1000);
}

static uint32_t hash_to_slot(uint64_t key) {
    return gs_mix_bits(key) % GS_SLOTS_PER_RANGE;
}

/* In a large model most states are values of a counter, each of which would add an entry to the corpus. */
static uint32_t get_state_key(const gs_shared_model *model, uint32_t state) {
    return state < DISTINCT_STATE_COUNT ? state
                                        : DISTINCT_STATE_COUNT + (uint32_t)model->state_classes[state];
}

/* Sets the slots for one step. Returns the next state, or GS_SHARED_MODEL_NONE once the execution has
 * diverged from the model. */
static uint32_t record_model_coverage(gs_executor *executor, uint32_t state, const gs_record *record,
                                      uint8_t *slots) {
    const gs_shared_model *model = executor->model_reader.model;
    uint32_t input = record->data ? gs_shared_model_find_input(model, record) : record->input;
    if (state == GS_SHARED_MODEL_NONE && input != GS_SHARED_MODEL_NONE)
        return GS_SHARED_MODEL_NONE;
    uint32_t output_hash = gs_shared_model_hash_bytes(executor->host->output, executor->host->output_size);
    if (input == GS_SHARED_MODEL_NONE) {
        slots[GS_TRANSIENT_OUTPUT_SLOT_OFFSET + hash_to_slot(output_hash)] = 1;
        if (state != GS_SHARED_MODEL_NONE)
            gs_state_accounting_report_behavior(&executor->accounting, &executor->model_reader, output_hash);
        return GS_SHARED_MODEL_NONE;
    }
    gs_shared_model_edge edge = gs_shared_model_get_edge(model, state, input);
    uint64_t transition = (uint64_t)get_state_key(model, state) << 32 | input;
    if (edge.output_hash != output_hash && edge.output_hash != GS_SHARED_MODEL_ANY_OUTPUT) {
        slots[GS_MISMATCH_SLOT_OFFSET + hash_to_slot(gs_hash_combine(transition, output_hash))] = 1;
        gs_state_accounting_report_behavior(
            &executor->accounting, &executor->model_reader,
            gs_hash_combine((uint64_t)model->state_classes[state] << 32 | input, output_hash));
        return GS_SHARED_MODEL_NONE;
    }
    uint32_t next_state = gs_shared_model_decode_state(model, edge.to);
    if (next_state != state) {
        gs_state_accounting_enter_state(&executor->accounting, &executor->model_reader, next_state);
        slots[GS_STATE_SLOT_OFFSET + get_state_key(model, next_state) % GS_SLOTS_PER_RANGE] = 1;
        slots[GS_TRANSITION_SLOT_OFFSET + hash_to_slot(transition)] = 1;
    }
    return next_state;
}

/* A target that reads past the end of a message must not see the rest of the fuzzer's input. It reads a NUL
 * byte there, as in the learner, or a redzone under ASan. */
static bool execute_record(const gs_executor *executor, const gs_record *record) {
    gs_host *host = executor->host;
    if (!record->data)
        return gs_host_step(host, record->input, nullptr, 0);
    uint8_t *message = calloc(__asan_init && record->size ? record->size : (size_t)record->size + 1, 1);
    if (!message)
        abort();
    memcpy(message, record->data, record->size);
    if (executor->progress->executed_size == executor->traced_offset)
        gs_comparison_recorder_start();
    bool has_passed = gs_host_step(host, record->input, message, record->size);
    free(message);
    return has_passed;
}

static bool is_over_budget(const gs_executor *executor, uint64_t start_time_ms, uint32_t step_count) {
    executor->progress->is_time_check_due = false;
    uint64_t elapsed_ms = gs_get_coarse_time_ms() - start_time_ms;
    return elapsed_ms >= MIN_INPUT_BUDGET_MS &&
           (step_count >= MIN_BUDGET_STEP_COUNT ||
            (double)elapsed_ms >= INPUT_TIMEOUT_FACTOR * 1000 * executor->timeout_s);
}

/* Where an input is abandoned depends on timing, so its coverage would be unstable. afl-fuzz rejects an empty
 * map, so the slot of the initial state remains. */
static void discard_coverage(const gs_host *host, uint8_t *slots) {
    memset(host->counters, 0, host->counter_count);
    memset(slots, 0, GS_SLOT_COUNT);
    slots[GS_STATE_SLOT_OFFSET] = 1;
}

static bool run_steps(gs_executor *executor, const uint8_t *data, size_t size, uint8_t *slots) {
    gs_run_progress *progress = executor->progress;
    gs_host *host = executor->host;
    uint64_t start_time_ms = executor->timeout_s > 0 ? gs_get_coarse_time_ms() : 0;
    uint32_t start_event_count = progress->event_count;
    uint32_t state = 0;
    gs_state_accounting_start_execution(&executor->accounting, &executor->model_reader);
    gs_decoder decoder = gs_decoder_create(&executor->model_reader.codec, data, size);
    for (gs_record record; gs_decode_record(&decoder, &record);) {
        progress->event_count++;
        progress->input = record.input;
        progress->executed_size = (size_t)(decoder.cursor - data);
        if (!execute_record(executor, &record))
            return false;
        state = record_model_coverage(executor, state, &record, slots);
        if ((host->tick_count || progress->is_time_check_due) && start_time_ms &&
            is_over_budget(executor, start_time_ms, progress->event_count - start_event_count)) {
            discard_coverage(host, slots);
            break;
        }
    }
    return true;
}

/* If no input has a payload, the hit count of an edge reflects only how often the word repeats a cycle. The
 * model has those cycles, and a fuzzer would keep and calibrate one long word for each bucket of each edge.
 */
static void discard_hit_counts(const gs_executor *executor) {
    const gs_model_reader *reader = &executor->model_reader;
    if (reader->model->header.state_count <= 1 || gs_codec_has_payloads(&reader->codec))
        return;
    uint8_t *counters = executor->host->counters;
    size_t counter_count = executor->host->counter_count, offset = 0;
    /* Fixed-size blocks let the compiler vectorize the loop. */
    for (; offset + COUNTER_BLOCK_SIZE <= counter_count; offset += COUNTER_BLOCK_SIZE)
        for (size_t i = 0; i < COUNTER_BLOCK_SIZE; i++)
            counters[offset + i] = counters[offset + i] != 0;
    for (; offset < counter_count; offset++)
        counters[offset] = counters[offset] != 0;
}

static void set_running_input(gs_executor *executor, const uint8_t *data, size_t size) {
    executor->running_input_size = size;
    executor->running_input = data;
    gs_crash_recorder_set_in_flight_input(&executor->recorder, data, size);
}

static void enter_phase(gs_run_progress *progress, gs_run_phase phase) {
    progress->event_count++;
    progress->phase = phase;
}

bool gs_executor_run_input(gs_executor *executor, const uint8_t *data, size_t size, uint8_t *slots) {
    if (executor->pool_control)
        atomic_fetch_add_explicit(&executor->pool_control->execution_count, 1, memory_order_relaxed);
    slots[GS_STATE_SLOT_OFFSET] = 1;
    set_running_input(executor, data, size);
    executor->progress->executed_size = 0;
    if (executor->comparison_log) {
        executor->traced_offset = executor->comparison_log->requested_offset;
        executor->comparison_log->requested_offset = 0;
    }
    enter_phase(executor->progress, GS_PHASE_RESET);
    bool has_passed = gs_host_reset(executor->host);
    enter_phase(executor->progress, GS_PHASE_STEP);
    has_passed = has_passed && run_steps(executor, data, size, slots);
    enter_phase(executor->progress, GS_PHASE_IDLE);
    discard_hit_counts(executor);
    if (executor->traced_offset)
        gs_comparison_recorder_stop();
    set_running_input(executor, nullptr, 0);
    return has_passed;
}

static int parse_signal_label(const char *label) {
    if (strncmp(label, CRASH_PREFIX, strlen(CRASH_PREFIX)) == 0)
        for (int signal_number = 1; signal_number < SIGRTMIN; signal_number++)
            if (sigabbrev_np(signal_number) &&
                strcmp(label + strlen(CRASH_PREFIX), sigabbrev_np(signal_number)) == 0)
                return signal_number;
    return SIGABRT;
}

gs_run_outcome gs_run_outcome_from_host(const gs_host *host) {
    gs_run_outcome outcome = {
        .finding_key = compute_finding_key(host->output, get_label_size(host), host->fault_address),
        .status = host->status};
    snprintf(outcome.label, sizeof outcome.label, "%.*s", (int)get_label_size(host), host->output);
    outcome.signal_number = parse_signal_label(outcome.label);
    return outcome;
}

gs_run_outcome gs_run_outcome_from_wait_status(int wait_status) {
    gs_run_outcome outcome = {.status = GS_STEP_FINDING,
                              .signal_number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : SIGABRT};
    if (!WIFSIGNALED(wait_status))
        snprintf(outcome.label, sizeof outcome.label, "exit:%d", WEXITSTATUS(wait_status));
    else if (sigabbrev_np(outcome.signal_number))
        snprintf(outcome.label, sizeof outcome.label, CRASH_PREFIX "%s", sigabbrev_np(outcome.signal_number));
    else
        snprintf(outcome.label, sizeof outcome.label, CRASH_PREFIX "%d", outcome.signal_number);
    outcome.finding_key = compute_finding_key(outcome.label, strlen(outcome.label), 0);
    return outcome;
}

/* The location is unknown, so the input distinguishes blocked steps. Its complement is no offset. */
gs_run_outcome gs_run_outcome_from_timeout(gs_step_status status, uint32_t input) {
    return (gs_run_outcome){.finding_key =
                                compute_finding_key(GS_HANG_LABEL, strlen(GS_HANG_LABEL), ~(uint64_t)input),
                            .status = status,
                            .signal_number = SIGKILL,
                            .label = GS_HANG_LABEL};
}

void gs_executor_record_outcome(const gs_executor *executor, const gs_run_outcome *outcome,
                                const uint8_t *data, size_t size) {
    gs_observed_crash crash = {.key = outcome->finding_key,
                               .status = outcome->status,
                               .label = outcome->label,
                               .label_size = strlen(outcome->label),
                               .executed_size = executor->progress->executed_size};
    gs_crash_recorder_record_crash(&executor->recorder, &crash, data, size);
}
