/* The back end for a built target that runs in a runner (see targets/runner/protocol.h). The target can write
 * anywhere in its own process, so every number from the channel is validated before use. */
#include "base/exit_status.h"
#include "base/process_launcher.h"
#include "base/system_error.h"
#include "targets/backends/built_target.h"
#include "targets/runner/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUND_TRIP_WORK_UNITS = 16, /* one work unit is one step */
    FORK_WORK_UNITS = 256,
    POLL_INTERVAL_US = 10000,
    MIN_SHORTENED_TIMEOUT_US = 4 * POLL_INTERVAL_US,
    REAP_INTERVAL_US = 200,
    /* The runner ends its own hangs, unless the target blocks or handles GS_TIMER_SIGNAL. So the child is
     * killed only after these multiples of the timeout, and a grace period. */
    BLOCKED_TIMEOUT_PERCENT = 125,
    RUNNING_TIMEOUT_PERCENT = 1000,
    SETUP_TIMEOUT_PERCENT = 200 * GS_SETUP_TIMEOUT_FACTOR,
    GRACE_PERIOD_US = 250'000,
};

typedef struct isolated_backend {
    gs_backend base;
    gs_runner_channel *channel;
    pid_t server_pid, child_pid;
    bool is_serving;
    uint32_t request_id;
    uint32_t word_length, payload_size; /* of the word in the channel */
    uint32_t executed_count;   /* inputs that the child has executed; GS_ABSENT if it needs a reset */
    uint32_t last_word_length; /* inputs that the last request reached */
    size_t first_result_index; /* of the last request, among the steps of the last run */
} isolated_backend;

/* The progress of a request. The time is counted in polls, so that it excludes a suspension of the client. */
typedef struct request_progress {
    uint32_t position;
    int64_t stall_time_us; /* at that position */
    bool has_timed_out;    /* the child was killed for it */
} request_progress;

static gs_symbol intern_text(gs_target *target, const char *text) {
    return gs_target_intern_output(target, text, strlen(text));
}

static gs_step_result convert_wait_status(gs_target *target, int wait_status) {
    g_autofree char *label = gs_format_exit_status(wait_status);
    return (gs_step_result){.status = GS_STEP_FINDING, .output = intern_text(target, label)};
}

static gs_step_result convert_failure(gs_target *target, gs_failure *failure) {
    failure->report[sizeof failure->report - 1] = '\0';
    size_t label_size = CLAMP(failure->label_size, 1, sizeof failure->label);
    return (gs_step_result){.status = gs_is_timeout(failure->status) ? failure->status : GS_STEP_FINDING,
                            .output = gs_built_target_intern_output(target, failure->label, label_size),
                            .location = failure->location,
                            .report = failure->report};
}

/* Returns the first `length` inputs in the channel. */
static gs_word read_word(const isolated_backend *self, uint32_t length) {
    gs_alphabet *alphabet = self->base.target->alphabet;
    gs_word word = {};
    for (uint32_t i = 0; i < length; i++) {
        gs_runner_input record = self->channel->inputs[i];
        bool has_payload = (uint64_t)record.offset + record.size <= GS_RUNNER_MAX_PAYLOAD_BYTES;
        gs_symbol input = MIN(record.input, alphabet->declared_count - 1);
        gs_push(word, has_payload ? gs_alphabet_intern_message(
                                        alphabet, input, self->channel->payload + record.offset, record.size)
                                  : input);
    }
    return word;
}

/* Records a finding that is not the result of a returned step. */
static void record_finding(const isolated_backend *self, const gs_step_result *result) {
    gs_word word = read_word(self, self->last_word_length);
    gs_target_record_finding(self->base.target, result, &word);
    gs_word_free(&word);
}

static bool is_server_running(isolated_backend *self) {
    if (self->server_pid > 0 && waitpid(self->server_pid, nullptr, WNOHANG) != 0)
        self->server_pid = 0;
    return self->server_pid > 0;
}

/* Returns when the server has reaped the child, so that it cannot accept another request. */
static void kill_child(isolated_backend *self) {
    const gs_runner_channel *channel = self->channel;
    pid_t pid = channel->child_pid;
    if (pid <= 1 || pid == channel->reaped_pid || kill(pid, SIGKILL) != 0)
        return;
    while (channel->reaped_pid != pid && kill(pid, 0) == 0 && is_server_running(self))
        g_usleep(REAP_INTERVAL_US);
}

/* Takes the crash that no step has taken as its result, if there is one. */
static bool take_pending_failure(const isolated_backend *self, gs_step_result *result) {
    gs_host_shared_state *shared = &self->channel->host_state;
    bool has_failure = shared->pending_stage >= GS_FAILURE_LABELLED;
    if (has_failure)
        *result = convert_failure(self->base.target, &shared->pending_failure);
    shared->pending_stage = GS_FAILURE_NONE;
    return has_failure;
}

/* Records a crash of one of the target's threads or children after the last request. */
static void record_background_failures(isolated_backend *self) {
    gs_runner_channel *channel = self->channel;
    gs_step_result result = {};
    if (channel->host_state.pending_stage >= GS_FAILURE_LABELLED) {
        kill_child(self);
        if (take_pending_failure(self, &result))
            record_finding(self, &result);
    }
    if (channel->idle_wait_status) {
        result = convert_wait_status(self->base.target, atomic_exchange(&channel->idle_wait_status, 0));
        record_finding(self, &result);
    }
}

static void reset_backend(gs_backend *backend) {
    isolated_backend *self = (isolated_backend *)backend;
    record_background_failures(self);
    self->word_length = self->payload_size = 0;
    self->executed_count = GS_ABSENT;
}

static bool is_blocked(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *stat_line = nullptr;
    const char *name_end =
        g_file_get_contents(path, &stat_line, nullptr, nullptr) ? strrchr(stat_line, ')') : nullptr;
    return name_end && strchr("ST", name_end[2]);
}

static bool has_stalled_for(const isolated_backend *self, const request_progress *progress,
                            int timeout_percent) {
    return (double)(progress->stall_time_us - GRACE_PERIOD_US) >
           self->base.target->timeout_s * G_USEC_PER_SEC * timeout_percent / 100;
}

static bool has_exceeded_timeout(const isolated_backend *self, const request_progress *progress) {
    if (progress->position >= self->word_length)
        return has_stalled_for(self, progress, SETUP_TIMEOUT_PERCENT);
    return has_stalled_for(self, progress, RUNNING_TIMEOUT_PERCENT) ||
           (has_stalled_for(self, progress, BLOCKED_TIMEOUT_PERCENT) && is_blocked(self->channel->child_pid));
}

static bool may_be_known_hang(const isolated_backend *self, const request_progress *progress) {
    const gs_runner_channel *channel = self->channel;
    const gs_hang_history *hangs = &channel->host_state.hangs;
    return !channel->use_full_timeout && hangs->has_blocked && progress->position >= channel->first_index &&
           progress->position < self->word_length &&
           (progress->stall_time_us - MIN_SHORTENED_TIMEOUT_US) / GS_SHORTENED_TIMEOUT_FACTOR >
               hangs->max_step_time_us &&
           is_blocked(channel->child_pid);
}

static void check_child(isolated_backend *self, request_progress *progress) {
    const gs_runner_channel *channel = self->channel;
    pid_t pid = channel->child_pid;
    if (!gs_runner_is_busy(channel) || progress->has_timed_out || pid <= 1)
        return;
    if (has_exceeded_timeout(self, progress)) {
        progress->has_timed_out = true;
        kill_child(self);
    } else if (may_be_known_hang(self, progress)) {
        tgkill(pid, pid, GS_TIMER_SIGNAL);
    }
}

static void check_server(isolated_backend *self, const request_progress *progress) {
    gs_target *target = self->base.target;
    if (!is_server_running(self))
        gs_built_target_set_error(target, gs_fault_is_set(&self->channel->fault) ? self->channel->fault.text
                                          : self->is_serving
                                              ? "the target's fork server has died"
                                              : "the target did not start: its process ended while loading");
    else if (has_stalled_for(self, progress, 2 * SETUP_TIMEOUT_PERCENT))
        gs_built_target_set_error(target, self->is_serving
                                              ? "the target's fork server does not respond"
                                              : "the target did not start: gs_init does not return");
}

static bool has_reply(const isolated_backend *self) {
    return self->channel->reply_id == self->request_id;
}

/* Waits for one poll interval at most. */
static bool poll_for_reply(const isolated_backend *self) {
    gint64 deadline_us = g_get_monotonic_time() + POLL_INTERVAL_US;
    struct timespec deadline = {deadline_us / G_USEC_PER_SEC, deadline_us % G_USEC_PER_SEC * 1000};
    for (bool has_expired = false; !has_expired;) {
        has_expired = sem_clockwait(&self->channel->reply, CLOCK_MONOTONIC, &deadline) != 0 && errno != EINTR;
        if (has_reply(self))
            return true;
    }
    return false;
}

static void update_progress(const gs_runner_channel *channel, request_progress *progress) {
    if (progress->position != channel->position || gs_is_report_in_progress(&channel->host_state))
        progress->stall_time_us = 0;
    else
        progress->stall_time_us += POLL_INTERVAL_US;
    progress->position = channel->position;
}

/* If the target is stopped meanwhile, kills the child, for which the server then replies. */
static request_progress wait_for_reply(isolated_backend *self) {
    gs_runner_channel *channel = self->channel;
    gs_target *target = self->base.target;
    request_progress progress = {.position = GS_ABSENT};
    while (!poll_for_reply(self)) {
        update_progress(channel, &progress);
        check_server(self, &progress);
        if (gs_target_poll(target))
            check_child(self, &progress);
        else if (!self->is_serving || target->stop_reason == GS_STOP_FAILED)
            return progress;
        else if (gs_runner_is_busy(channel))
            kill_child(self);
    }
    channel->fault.text[sizeof channel->fault.text - 1] = '\0';
    if (gs_fault_is_set(&channel->fault))
        gs_built_target_set_error(target, channel->fault.text);
    return progress;
}

static bool append_inputs(isolated_backend *self, const gs_symbol *inputs, size_t count) {
    gs_target *target = self->base.target;
    for (size_t i = 0; i < count; i++) {
        const gs_message *message = gs_alphabet_get_message(target->alphabet, inputs[i]);
        size_t size = inputs[i] < target->alphabet->declared_count ? 0 : message->size;
        if (self->word_length == GS_MAX_WORD_LENGTH ||
            size > GS_RUNNER_MAX_PAYLOAD_BYTES - self->payload_size) {
            gs_target_set_error(target, "a word exceeds the limit of %d inputs or %d bytes",
                                GS_MAX_WORD_LENGTH, GS_RUNNER_MAX_PAYLOAD_BYTES);
            return false;
        }
        bool is_declared = inputs[i] < target->alphabet->declared_count;
        self->channel->inputs[self->word_length++] = (gs_runner_input){
            message->declared_input, is_declared ? UINT32_MAX : self->payload_size, (uint32_t)size};
        if (size)
            memcpy(self->channel->payload + self->payload_size, message->data, size);
        self->payload_size += (uint32_t)size;
    }
    return true;
}

static request_progress send_request(isolated_backend *self, uint32_t first_index, bool use_full_timeout) {
    gs_runner_channel *channel = self->channel;
    channel->needs_reset = self->executed_count > first_index;
    channel->is_recording_feedback = self->base.target->is_recording_feedback;
    channel->use_full_timeout = use_full_timeout;
    channel->first_index = first_index;
    channel->word_length = self->word_length;
    channel->has_failure = channel->is_abandoned = channel->has_died = false;
    channel->delay_work_units = 0;
    channel->request_id = ++self->request_id;
    sem_post(&channel->request);
    return wait_for_reply(self);
}

/* Returns true if the child died of a breakpoint of the loop locator, and rules those out from now on. */
static bool detect_fatal_breakpoint(gs_runner_channel *channel) {
    gs_hang_history *hangs = &channel->host_state.hangs;
    if (!channel->has_died || !hangs->has_breakpoints)
        return false;
    hangs->has_breakpoints = false;
    bool is_trap = WIFSIGNALED(channel->wait_status) && WTERMSIG(channel->wait_status) == SIGTRAP;
    hangs->are_breakpoints_refused |= is_trap;
    return is_trap;
}

/* Repeats the word if an attempt to identify a hang has disturbed a step. */
static request_progress complete_request(isolated_backend *self, uint32_t first_index) {
    gs_target *target = self->base.target;
    request_progress progress = send_request(self, first_index, target->use_full_timeout);
    for (int retry_count = 0; retry_count < 2 && !gs_target_is_stopped(target) &&
                              (self->channel->is_abandoned || detect_fatal_breakpoint(self->channel));
         retry_count++) {
        self->executed_count = GS_ABSENT;
        progress = send_request(self, first_index, true);
    }
    return progress;
}

/* Returns how the last step of the request ended. A step that was killed for a stop has GS_STEP_OK. */
static gs_step_result read_last_step(const isolated_backend *self, const request_progress *progress) {
    gs_runner_channel *channel = self->channel;
    gs_target *target = self->base.target;
    gs_step_result result = {};
    if (channel->has_failure)
        return convert_failure(target, &channel->failure);
    if (!channel->has_died || take_pending_failure(self, &result))
        return result;
    bool was_killed = WIFSIGNALED(channel->wait_status) && WTERMSIG(channel->wait_status) == SIGKILL;
    if (was_killed && progress->has_timed_out)
        return (gs_step_result){.status = GS_STEP_TIMEOUT, .output = intern_text(target, GS_HANG_LABEL)};
    if (was_killed && gs_target_is_stopped(target))
        return result;
    gs_hang_history *hangs = &channel->host_state.hangs; /* the child could not record this step's duration */
    if (progress->position == channel->position)
        hangs->max_step_time_us = MAX(hangs->max_step_time_us, progress->stall_time_us);
    return convert_wait_status(target, channel->wait_status);
}

static void charge_request(isolated_backend *self) {
    const gs_runner_channel *channel = self->channel;
    gs_target *target = self->base.target;
    target->reset_count += channel->needs_reset;
    if (!gs_target_is_expensive(target))
        target->work_units +=
            MIN(channel->delay_work_units, UINT32_MAX) +
            (uint64_t)(ROUND_TRIP_WORK_UNITS + (channel->child_pid != self->child_pid ? FORK_WORK_UNITS : 0));
    self->child_pid = channel->child_pid;
    target->step_count += self->last_word_length -
                          (channel->needs_reset ? 0 : MIN(self->executed_count, self->last_word_length));
}

/* Reports that a step ended the run although an earlier execution continued past it. */
static void report_inconsistency(const isolated_backend *self) {
    gs_word word = read_word(self, self->last_word_length);
    gs_target_report_inconsistency(self->base.target, word.at, word.count);
    gs_word_free(&word);
}

static void read_outputs(const isolated_backend *self, size_t count, gs_symbol *outputs) {
    const gs_runner_channel *channel = self->channel;
    for (size_t i = 0, start = 0; i < count; i++) {
        size_t end = CLAMP(channel->results[i].text_end, start, GS_RUNNER_MAX_TEXT_BYTES);
        outputs[i] = gs_built_target_intern_output(self->base.target, channel->text + start, end - start);
        start = end;
    }
}

/* Executes the word, and converts the results from first_index on into outputs. Returns the output count.
 * Sets last_step, whose word has last_word_length inputs. */
static size_t execute_request(isolated_backend *self, uint32_t first_index, gs_symbol *outputs,
                              gs_step_result *last_step) {
    gs_runner_channel *channel = self->channel;
    gs_target *target = self->base.target;
    request_progress progress = complete_request(self, first_index);
    uint32_t position = channel->position;
    if (position > self->word_length && !gs_target_is_stopped(target))
        gs_built_target_set_error(target, progress.has_timed_out
                                              ? "the target crashes on reset: gs_reset does not return"
                                              : "the target crashes on reset: its process ended in gs_reset");
    if (position > self->word_length || !has_reply(self))
        return 0;
    bool has_died_in_step = channel->has_died && !channel->has_failure;
    self->last_word_length = MIN(position + has_died_in_step, self->word_length);
    *last_step = read_last_step(self, &progress);
    charge_request(self);
    self->executed_count = channel->has_died ? GS_ABSENT : position;
    if (self->last_word_length <= first_index)
        report_inconsistency(self);
    if (gs_target_is_stopped(target))
        return 0;
    size_t count = self->last_word_length - first_index;
    read_outputs(self, position - first_index, outputs);
    if (has_died_in_step)
        channel->results[count - 1] = (gs_runner_result){};
    if (last_step->status != GS_STEP_OK)
        outputs[count - 1] = gs_target_end_execution(target, *last_step);
    return count;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    isolated_backend *self = (isolated_backend *)backend;
    if (!outputs)
        return append_inputs(self, inputs, count) ? count : 0;
    size_t executed_count = 0;
    for (bool should_stop = false; executed_count < count && !should_stop;) {
        uint32_t first_index = self->word_length;
        size_t start = self->first_result_index = executed_count;
        if ((start > 0 && !gs_target_poll(backend->target)) ||
            !append_inputs(self, inputs + start, MIN(count - start, GS_RUNNER_MAX_STEPS)))
            break;
        gs_step_result last_step = {};
        size_t end = start + execute_request(self, first_index, outputs + start, &last_step);
        for (should_stop = end == start; executed_count < end && !should_stop; executed_count++)
            should_stop = gs_should_stop_run(outputs[executed_count], expected, executed_count);
        if (last_step.status != GS_STEP_OK && (end == start || executed_count < end)) {
            record_finding(self, &last_step);
            backend->target->last_step = (gs_step_result){}; /* the caller's word ends before that step */
        }
        self->word_length = first_index + (uint32_t)(executed_count - start);
    }
    return executed_count;
}

/* The channel holds only the results of the last request. */
static gs_step_feedback get_feedback(gs_backend *backend, size_t step_index) {
    const isolated_backend *self = (isolated_backend *)backend;
    const gs_runner_channel *channel = self->channel;
    size_t index = step_index - self->first_result_index;
    if (index >= GS_RUNNER_MAX_STEPS)
        return (gs_step_feedback){.values = channel->values[0]};
    const gs_runner_result *reply = &channel->results[index];
    return (gs_step_feedback){reply->store_path_hash, channel->values[index],
                              MIN(reply->value_count, GS_HOST_MAX_VALUES) / 8 * 8};
}

static uint8_t *get_coverage(gs_backend *backend, size_t *size) {
    gs_runner_channel *channel = ((isolated_backend *)backend)->channel;
    *size = MIN(channel->counter_count, GS_RUNNER_MAX_COUNTERS);
    return *size ? channel->counters : nullptr;
}

static void verify_assumptions(gs_backend *backend, const gs_mealy *) {
    record_background_failures((isolated_backend *)backend);
}

static void destroy_backend(gs_backend *backend) {
    isolated_backend *self = (isolated_backend *)backend;
    if (self->server_pid > 0) {
        if (self->is_serving)
            kill(self->server_pid, SIGTERM); /* the server kills its children */
        else
            kill(-self->server_pid, SIGKILL);
        waitpid(self->server_pid, nullptr, 0);
    }
    if (self->channel)
        munmap(self->channel, sizeof *self->channel);
    g_free(self);
}

static int spawn_runner(isolated_backend *self, const char *runner_path, const char *object_path,
                        int memory_fd) {
    static_assert(GS_RUNNER_CHANNEL_FD == STDERR_FILENO + 1, "the number of extra_descriptor");
    gs_launch_options options = {.path = runner_path,
                                 .arguments = (char *[]){(char *)runner_path, (char *)object_path, nullptr},
                                 .streams = {GS_NULL_DESCRIPTOR, GS_NULL_DESCRIPTOR, GS_NULL_DESCRIPTOR},
                                 .extra_descriptor = &memory_fd,
                                 .process_group = GS_NEW_PROCESS_GROUP,
                                 .parent_death_signal = SIGTERM};
    return gs_launch_process(&options, &self->server_pid);
}

void gs_push_isolated_backend(gs_target *target, const char *runner_path, const char *object_path,
                              const gs_target_spec *spec) {
    static const gs_backend_ops instrumented_ops = {.reset = reset_backend,
                                                    .run = run_inputs,
                                                    .destroy = destroy_backend,
                                                    .get_feedback = get_feedback,
                                                    .get_coverage = get_coverage,
                                                    .verify_assumptions = verify_assumptions};
    static const gs_backend_ops black_box_ops = {.reset = reset_backend,
                                                 .run = run_inputs,
                                                 .destroy = destroy_backend,
                                                 .verify_assumptions = verify_assumptions};
    isolated_backend *self = g_new0(isolated_backend, 1);
    target->capabilities.step_cost = spec->is_black_box ? GS_COST_EXTERNAL : GS_COST_CALL;
    target->capabilities.reset_cost = spec->is_black_box ? GS_COST_EXTERNAL : GS_COST_ROUND_TRIP;
    self->executed_count = GS_ABSENT;
    gs_target_push_backend(target, &self->base, spec->is_black_box ? &black_box_ops : &instrumented_ops);

    int memory_fd = memfd_create("greystate", MFD_CLOEXEC);
    gs_runner_channel *channel =
        memory_fd < 0 || ftruncate(memory_fd, sizeof *channel) != 0
            ? MAP_FAILED
            : mmap(nullptr, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    int error = errno;
    if (channel != MAP_FAILED) {
        self->channel = channel;
        sem_init(&channel->request, 1, 0);
        sem_init(&channel->reply, 1, 0);
        channel->request_id = self->request_id = 1;
        channel->timeout_s = target->timeout_s;
        channel->use_fresh_process = spec->use_fresh_process;

        error = spawn_runner(self, runner_path, object_path, memory_fd);
    }
    if (memory_fd >= 0)
        close(memory_fd);
    if (error || !self->channel) {
        gs_fault fault = {};
        gs_fault_set_system_error(&fault, error, "cannot start %s", runner_path);
        gs_target_set_error(target, "%s", fault.text);
    } else {
        wait_for_reply(self);
    }
    self->is_serving = !gs_target_is_stopped(target);
}
