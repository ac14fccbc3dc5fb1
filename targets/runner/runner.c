/* Executes a target in a process separate from the learner. See protocol.h.
 *
 *   runner OBJECT          serves the channel on GS_RUNNER_CHANNEL_FD
 *   runner OBJECT FILE     writes the target's inputs to the file: for each its name, a NUL, its size in
 *                          decimal (-1 if abstract), a NUL and its bytes */
#include "targets/host/fork_server.h"
#include "targets/runner/protocol.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS_PER_CHILD = 512 }; /* bounds the accumulation of memory and descriptor leaks */

static gs_runner_channel *channel;

// NOLINTBEGIN(misc-use-internal-linkage): they override weak functions of the sanitizers
const char *__asan_default_options(void) {
    return "detect_leaks=0:allocator_may_return_null=1:handle_segv=0:handle_sigfpe=0:handle_sigbus=0";
}

const char *__ubsan_default_options(void) {
    return "halt_on_error=1:print_stacktrace=1";
}
// NOLINTEND(misc-use-internal-linkage)

static int write_input_list(const char *object_path, const char *path) {
    gs_fault fault = {};
    const gs_host *host = gs_host_open(object_path, &(gs_host_options){.is_load_only = true}, &fault);
    FILE *file = host ? fopen(path, "w") : nullptr;
    for (uint32_t i = 0; file && i < host->input_count; i++) {
        const gs_input *input = &host->inputs[i];
        fprintf(file, "%s%c%ld%c", input->name, 0, input->data ? (long)input->size : -1, 0);
        if (input->data)
            fwrite(input->data, 1, input->size, file);
    }
    if (file && fclose(file) == 0)
        return 0;
    fprintf(stderr, "%s\n", host ? strerror(errno) : fault.text);
    return 1;
}

static gs_host *open_host(const char *object_path) {
    gs_host_options options = {.use_signal_handlers = true,
                               .timeout_s = channel->timeout_s,
                               .use_fork_reset = channel->use_fresh_process,
                               .shared_state = &channel->host_state};
    gs_host *host = gs_host_open(object_path, &options, &channel->fault);
    if (host)
        channel->counter_count = (uint32_t)MIN(host->counter_count, GS_RUNNER_MAX_COUNTERS);
    return host;
}

/* Copies the payload to an allocation of its exact size, so that a sanitizer detects an out-of-bounds
 * read. */
static bool execute_step(gs_host *host, gs_runner_input record) {
    if (record.offset == UINT32_MAX)
        return gs_host_step(host, record.input, nullptr, 0);
    uint8_t *bytes = malloc(record.size ? record.size : 1);
    if (!bytes) { /* no finding: the fault ends the run */
        gs_fault_set(&channel->fault, "the runner cannot allocate %u bytes for a message", record.size);
        return true;
    }
    memcpy(bytes, channel->payload + record.offset, record.size);
    bool is_ok = gs_host_step(host, record.input, bytes, record.size);
    free(bytes);
    return is_ok;
}

static void store_failure(const gs_host *host) {
    gs_failure *failure = &channel->failure;
    failure->status = host->status;
    failure->location = host->fault_address;
    failure->label_size = host->output_size;
    memcpy(failure->label, host->output, host->output_size);
    snprintf(failure->report, sizeof failure->report, "%s", host->report);
    channel->is_abandoned = host->is_abandoned;
    channel->has_failure = true;
}

/* The sums saturate, because one that wrapped to 0 would hide an edge. */
static void flush_counters(const gs_host *host) {
    for (size_t start = 0; start < host->counter_count; start += GS_RUNNER_MAX_COUNTERS) {
        uint8_t *restrict counters = host->counters + start, *restrict sums = channel->counters;
        size_t count = MIN(host->counter_count - start, (size_t)GS_RUNNER_MAX_COUNTERS);
        for (size_t i = 0; i < count; i++)
            sums[i] = (uint8_t)MIN(sums[i] + counters[i], UINT8_MAX);
        memset(counters, 0, count);
    }
}

static void run_steps(gs_host *host) {
    uint32_t text_end = 0;
    for (uint32_t position = channel->position; position < channel->word_length && !channel->has_failure &&
                                                text_end + GS_MAX_OUTPUT_BYTES < GS_RUNNER_MAX_TEXT_BYTES;
         position++) {
        host->use_full_timeout = channel->use_full_timeout || position < channel->first_index;
        if (!execute_step(host, channel->inputs[position]))
            store_failure(host);
        channel->delay_work_units += gs_host_get_delay_work_units(host);
        if (position >= channel->first_index) {
            uint32_t index = position - channel->first_index;
            gs_runner_result *result = &channel->results[index];
            memcpy(channel->text + text_end, host->output, host->output_size);
            result->text_end = text_end += (uint32_t)host->output_size;
            if (channel->is_recording_feedback)
                result->value_count =
                    gs_host_get_feedback(host, channel->values[index], &result->store_path_hash);
        }
        atomic_store_explicit(&channel->position, position + 1, memory_order_release);
    }
    flush_counters(host);
}

static void send_reply(void) {
    channel->reply_id = channel->accepted_id = channel->request_id;
    sem_post(&channel->reply);
}

static bool reset_target(gs_host *host) {
    return gs_host_reset(host) ||
           gs_fault_set(&channel->fault, "the target crashes on reset: gs_reset ended in %.*s",
                        (int)host->output_size, host->output);
}

static bool is_process_reusable(const gs_host *host) {
    return !channel->has_failure ||
           gs_is_reusable_after_finding(host, memchr(host->output, ':', host->output_size) != nullptr);
}

typedef struct loaded_target {
    gs_host *host; /* NULL with use_late_init */
    const char *object_path;
} loaded_target;

static int serve_words(void *context) {
    const loaded_target *target = context;
    gs_host *host = target->host;
    pid_t pid = getpid();
    unsigned max_word_count = channel->use_fresh_process ? 1 : MAX_WORDS_PER_CHILD;
    unsigned word_count = 0;
    for (bool is_reusable = true; is_reusable; send_reply()) {
        while (channel->request_id == channel->reply_id)
            sem_wait(&channel->request);
        bool needs_reset = channel->needs_reset || word_count == 0;
        if (needs_reset && word_count > 0 && gs_has_reached_word_limit(host, word_count, max_word_count))
            break; /* the next child finds the request */
        if (needs_reset)
            channel->position = UINT32_MAX;
        channel->child_pid = pid;
        channel->accepted_id = channel->request_id;
        host = host ? host : open_host(target->object_path);
        is_reusable = host && (!needs_reset || reset_target(host));
        if (!is_reusable)
            continue;
        if (needs_reset) {
            word_count++;
            channel->position = 0;
        }
        run_steps(host);
        is_reusable = is_process_reusable(host);
    }
    return 0;
}

static bool report_child_exit(void *, pid_t child_pid, int wait_status) {
    channel->host_state.pending_deadline_us = 0; /* nothing is left to complete a report */
    if (gs_runner_is_busy(channel)) {
        channel->has_died = true;
        channel->wait_status = wait_status;
        channel->reaped_pid = child_pid;
        send_reply();
        return true;
    }
    if (!WIFSIGNALED(wait_status) || WTERMSIG(wait_status) != SIGKILL) /* which the client sends */
        atomic_compare_exchange_strong(&channel->idle_wait_status, &(int){0}, wait_status);
    channel->reaped_pid = child_pid;
    return true;
}

/* Replies to the first request, and then serves the others unless the target has failed to start. */
[[noreturn]] static void run_server(loaded_target target) {
    sigset_t no_signals;
    sigemptyset(&no_signals);
    sigprocmask(SIG_SETMASK, &no_signals, nullptr);
    gs_fork_transport transport = {.context = &target,
                                   .serve_words = serve_words,
                                   .report_exit = report_child_exit,
                                   .use_process_groups = true};
    gs_host_init_fork_server(&transport);
    send_reply();
    if (!gs_fault_is_set(&channel->fault) && !gs_host_run_fork_server()) {
        gs_fault_set(&channel->fault, "cannot fork the target: %s", strerror(errno));
        send_reply();
    }
    _exit(1);
}

static bool has_threads(void) {
    struct stat task_directory;
    return stat("/proc/self/task", &task_directory) == 0 && task_directory.st_nlink > 3;
}

/* Without ASLR, pointers have the same values in every run, so a seed reproduces it. A container may forbid
 * this. */
static void disable_aslr(char **argv) {
    int persona = personality(0xffffffff);
    if (!(persona & ADDR_NO_RANDOMIZE) && personality((unsigned)persona | ADDR_NO_RANDOMIZE) != -1)
        execv("/proc/self/exe", argv);
}

int main(int argc, char **argv) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    if (argc != 2)
        _exit(argc == 3 ? write_input_list(argv[1], argv[2]) : 2);
    disable_aslr(argv);
    channel = mmap(nullptr, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, GS_RUNNER_CHANNEL_FD, 0);
    if (channel == MAP_FAILED)
        return 2;
    gs_host *host = channel->use_late_init ? nullptr : open_host(argv[1]);
    if (host && has_threads()) {
        channel->use_late_init = true;
        signal(GS_TIMER_SIGNAL, SIG_IGN); /* the host's timer persists across exec */
        execv("/proc/self/exe", argv);
    }
    run_server((loaded_target){host, argv[1]});
}
