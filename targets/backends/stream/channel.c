#include "targets/backends/stream/channel.h"

#include "base/libc/limits.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void gs_channel_init(gs_channel *channel, const gs_channel_ops *ops, const gs_target_spec *spec,
                     gs_target *target, double default_timeout_s) {
    constexpr double MAX_TIMEOUT_S = 24 * 3600;
    *channel = (gs_channel){
        .ops = ops,
        .target = target,
        .response = g_string_new(nullptr),
        .stderr_output = g_string_new(nullptr),
        .timeout_us =
            1 + (gint64)((spec->timeout_s > 0 ? MIN(spec->timeout_s, MAX_TIMEOUT_S) : default_timeout_s) *
                         G_USEC_PER_SEC)};
}

void gs_channel_destroy(gs_channel *channel) {
    if (!channel)
        return;
    gs_child_process_free(&channel->child);
    gs_process_monitor_clear(&channel->monitor);
    g_queue_clear_full(&channel->failures, (GDestroyNotify)gs_process_failure_destroy);
    g_string_free(channel->response, TRUE);
    g_string_free(channel->stderr_output, TRUE);
    channel->ops->destroy(channel);
}

bool gs_channel_start_process(gs_channel *channel, const int streams[3]) {
    gs_fault fault = {};
    gs_process_monitor_clear(&channel->monitor);
    channel->has_fatal_failure = false;
    channel->last_descendant_signal = 0;
    if (!gs_child_process_start(&channel->child, streams, &fault)) {
        gs_target_set_error(channel->target, "%s", fault.text);
        return false;
    }
    channel->monitor.tracer = channel->child.tracer;
    channel->monitor.leader_pid = channel->child.pid;
    return true;
}

char *gs_channel_read_log(gs_channel *channel) {
    GString *log = g_string_new(nullptr);
    channel->ops->read_log(channel, log);
    if (log->len == 0)
        g_string_append_len(log, channel->response->str, (gssize)channel->response->len);
    for (size_t i = 0; i < log->len; i++)
        if (!log->str[i])
            log->str[i] = '?';
    return g_string_free(log, FALSE);
}

/* A shell exits with status 128 + N after its command was terminated by signal N. */
static void decode_shell_status(const gs_channel *channel, gs_process_exit *exit) {
    int signal_number = WIFEXITED(exit->wait_status) ? WEXITSTATUS(exit->wait_status) - 128 : 0;
    bool is_unobserved_fault = !gs_process_tracer_is_attached(channel->child.tracer) &&
                               gs_is_fault_signal(signal_number) &&
                               g_str_has_suffix(channel->child.path, "sh");
    if (is_unobserved_fault)
        exit->fault_signal = signal_number;
    else if (signal_number > 0 && signal_number == channel->last_descendant_signal)
        exit->wait_status = W_EXITCODE(0, signal_number);
}

static void handle_exit(gs_channel *channel, gs_process_exit *exit) {
    if (exit->is_leader)
        decode_shell_status(channel, exit);
    else if (WIFSIGNALED(exit->wait_status))
        channel->last_descendant_signal = WTERMSIG(exit->wait_status);
    if (channel->has_fatal_failure && !exit->is_hardware_fault)
        return;
    if (channel->is_server && exit->is_leader && exit->wait_status == 0) {
        channel->serves_one_connection = true;
        return;
    }
    g_autofree char *log = gs_channel_read_log(channel);
    gs_process_failure *failure = gs_process_failure_create(exit, log);
    if (failure)
        g_queue_push_tail(&channel->failures, failure);
    channel->has_fatal_failure |= failure && !failure->is_transient;
}

bool gs_channel_collect_failures(gs_channel *channel) {
    for (gs_process_exit exit;
         channel->child.tracer && gs_process_tracer_pop_exit(channel->child.tracer, &exit);) {
        handle_exit(channel, &exit);
        if (exit.is_leader || channel->has_fatal_failure)
            gs_child_process_kill(&channel->child);
    }
    return channel->failures.length > 0;
}

static gs_process_failure *parse_logged_failure(gs_channel *channel) {
    g_autofree char *log = channel->child.pid ? gs_channel_read_log(channel) : nullptr;
    return log ? gs_process_failure_create_from_log(log) : nullptr;
}

bool gs_channel_collect_logged_failure(gs_channel *channel) {
    gs_process_failure *failure =
        gs_channel_collect_failures(channel) ? nullptr : parse_logged_failure(channel);
    if (failure) {
        g_queue_push_tail(&channel->failures, failure);
        channel->has_fatal_failure = true;
        gs_channel_stop_process(channel);
    }
    return channel->failures.length > 0;
}

bool gs_channel_is_sanitizer_reporting(gs_channel *channel) {
    g_autoptr(gs_process_failure) failure = parse_logged_failure(channel);
    return failure != nullptr;
}

void gs_channel_stop_process(gs_channel *channel) {
    gs_child_process_kill(&channel->child);
    gs_channel_collect_failures(channel);
}

ssize_t gs_channel_read_bytes(int descriptor, GString *bytes) {
    char buffer[1 << 14];
    ssize_t size = read(descriptor, buffer, sizeof buffer);
    if (size > 0 && bytes->len <= GS_MAX_OUTPUT_BYTES)
        g_string_append_len(bytes, buffer, size);
    return size;
}

bool gs_channel_write_bytes(gs_channel *channel, int descriptor, const char *bytes, size_t size,
                            gint64 deadline_us) {
    while (size) {
        ssize_t sent_size =
            channel->is_server ? send(descriptor, bytes, size, MSG_NOSIGNAL) : write(descriptor, bytes, size);
        if (sent_size >= 0) {
            bytes += sent_size;
            size -= (size_t)sent_size;
        } else if ((errno != EAGAIN && errno != EINTR) || gs_channel_collect_failures(channel)) {
            return true;
        } else if (g_get_monotonic_time() >= deadline_us || !gs_target_poll(channel->target)) {
            return false;
        } else {
            gs_channel_poll_until(&(struct pollfd){descriptor, POLLOUT, 0}, 1, deadline_us);
        }
    }
    return true;
}

int gs_channel_poll_until(struct pollfd *descriptors, size_t descriptor_count, gint64 deadline_us) {
    gint64 remaining_us = deadline_us ? deadline_us - g_get_monotonic_time() : 0;
    struct timespec timeout = {.tv_nsec = CLAMP(remaining_us, 0, GS_POLL_INTERVAL_US) * 1000};
    int ready_count = ppoll(descriptors, descriptor_count, &timeout, nullptr);
    return MAX(ready_count, 0);
}
