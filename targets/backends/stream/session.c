#include "targets/backends/stream/session.h"

#include "base/hash.h"
#include "base/libc/limits.h"
#include "base/text.h"

#include <assert.h>

enum {
    /* Failed attempts to open a session. A crash may be intermittent, but an exit status rarely is. */
    MAX_CRASH_COUNT = 24,
    MAX_FIRST_CRASH_COUNT = 8,
    MAX_EXIT_COUNT = 4,
    MAX_FIRST_EXIT_COUNT = 2,
    SHUTDOWN_TIMEOUT_US = 150'000,
    SHUTDOWN_SAMPLE_INTERVAL_US = 200,
};

static char *format_target_options(const gs_target_spec *spec) {
    g_autofree char *target_argument =
        gs_text_quote_argument(spec->exec_command ? spec->exec_command : spec->connect_address);
    g_autofree char *server = spec->server_command ? gs_text_quote_argument(spec->server_command) : nullptr;
    return g_strconcat(spec->exec_command ? "--exec " : "--connect ", target_argument,
                       server ? " --server " : nullptr, server, nullptr);
}

static bool select_response_format(gs_session *self, const gs_target_spec *spec, gs_fault *fault) {
    gs_response_format *format = &self->reader.boundaries.format;
    const char *name = spec->response_format;
    format->is_binary =
        name ? g_str_equal(name, "binary") : gs_response_is_binary_protocol(self->target->alphabet);
    if (name && !format->is_binary && !g_str_equal(name, "text"))
        return gs_fault_set(fault, "--responses takes text or binary");
    if (spec->classify_pattern && !gs_response_format_set_pattern(format, spec->classify_pattern, fault))
        return false;
    self->target->response_format_id = gs_response_format_get_id(format);
    return true;
}

bool gs_session_init(gs_session *session, const gs_target_spec *spec, gs_target *target, gs_fault *fault) {
    *session = (gs_session){.target = target,
                            .crashes.target = target,
                            .is_server_external = spec->connect_address && !spec->server_command,
                            .reset_line = g_strdup(spec->reset_line),
                            .target_options = format_target_options(spec),
                            .message = g_string_new(nullptr),
                            .output_name = g_string_new(nullptr)};
    if (!select_response_format(session, spec, fault))
        return false;
    session->channel =
        (spec->exec_command ? gs_stdio_channel_create : gs_tcp_channel_create)(spec, target, fault);
    gs_response_reader_init(&session->reader, session->channel, target->alphabet->declared_count);
    if (session->channel && session->is_server_external)
        gs_restart_tracker_init(&session->restarts, &session->crashes, spec->connect_address,
                                session->channel->timeout_us);
    return session->channel != nullptr;
}

static const gs_word *get_valid_word(gs_session *self) {
    return gs_crash_tracker_drop_freed_inputs(&self->crashes, &self->word);
}

/* Records the collected failures, and suggests session->word for all but the first. Returns the index of the
 * first one's finding, or GS_ABSENT. */
static uint32_t record_failures(gs_session *self) {
    uint32_t first_index = GS_ABSENT;
    while (self->channel->failures.length) {
        g_autoptr(gs_process_failure) failure = g_queue_pop_head(&self->channel->failures);
        uint32_t index = gs_crash_tracker_record_failure(&self->crashes, failure);
        if (first_index == GS_ABSENT)
            first_index = index;
        else if (index != first_index)
            gs_crash_tracker_suggest_word(&self->crashes, index, get_valid_word(self));
    }
    return first_index;
}

static void record_failures_of_word(gs_session *self) {
    uint32_t finding_index = record_failures(self);
    if (finding_index != GS_ABSENT)
        gs_crash_tracker_suggest_word(&self->crashes, finding_index, get_valid_word(self));
}

static gs_response_end send_request(gs_session *self, uint32_t request_id, const void *bytes, size_t size,
                                    bool is_line) {
    gs_channel *channel = self->channel;
    g_string_append_len(g_string_truncate(self->message, 0), bytes, (gssize)size);
    if (is_line && (size == 0 || self->message->str[size - 1] != '\n'))
        g_string_append_c(self->message, '\n');
    gint64 deadline_us =
        g_get_monotonic_time() + gs_response_reader_get_hang_timeout_us(&self->reader, request_id);
    if (!channel->ops->send(channel, self->message->str, self->message->len, deadline_us))
        return gs_target_is_stopped(self->target) ? GS_END_ABANDONED : GS_END_HANG;
    return gs_response_reader_receive(&self->reader, request_id, self->word_hash);
}

static gs_response_end send_reset_line(gs_session *self) {
    self->word_hash = gs_hash_combine(self->word_hash, GS_ABSENT);
    return send_request(self, GS_REQUEST_RESET, self->reset_line, strlen(self->reset_line), true);
}

/* A system that is hung, or was left in the middle of a request, cannot serve another session. */
static void abort_session(gs_session *self) {
    if (self->end == GS_END_ABANDONED)
        gs_channel_collect_logged_failure(self->channel);
    if (self->end == GS_END_HANG || self->end == GS_END_ABANDONED)
        gs_channel_stop_process(self->channel);
    self->channel->ops->close(self->channel);
    self->is_open = self->is_reset = false;
}

static const char *get_end_label(const gs_session *self) {
    const gs_process_failure *failure = g_queue_peek_head(&self->channel->failures);
    return failure                    ? failure->label
           : self->end == GS_END_HANG ? GS_HANG_LABEL
           : self->end == GS_END_NONE ? "exit:0"
                                      : GS_CLOSED_LABEL;
}

static void report_open_failure(gs_session *self, uint32_t request_id, const char *label) {
    if (request_id == GS_REQUEST_BANNER) {
        g_autofree char *reason = g_strdup_printf("it gave %s before its first input", label);
        self->channel->ops->report_start_failure(self->channel, reason);
        return;
    }
    g_autofree char *line = gs_text_make_printable(self->reset_line);
    g_autofree char *argument = gs_text_quote_argument(line);
    gs_target_set_error(self->target,
                        "the target crashes on reset: the line \"%s\" gave %s\n"
                        "  Likely causes: that line is its command to quit, or an unknown command. Without\n"
                        "  --reset-line every word gets a new process or connection.\n"
                        "  See it again:  greystate run %s --inputs %s %s",
                        line, label, self->target_options, argument, argument);
}

/* Sets self->end, to GS_END_NONE if the channel cannot be opened. Returns the id of the last request. */
static uint32_t start_session(gs_session *self) {
    gs_channel *channel = self->channel;
    self->reader.word_timing = (gs_word_timing){};
    self->word_hash = 0;
    g_string_truncate(channel->response, 0);
    self->end = channel->ops->open(channel) ? gs_response_reader_receive(&self->reader, GS_REQUEST_BANNER, 0)
                                            : GS_END_NONE;
    /* A program's reset line is checked once. A later exit on it only causes a restart. */
    if (!self->reset_line || self->end == GS_END_NONE || gs_session_has_ended(self) ||
        (channel->is_reusable && self->has_opened))
        return GS_REQUEST_BANNER;
    if (self->end != GS_END_CLOSED)
        self->end = send_reset_line(self);
    return GS_REQUEST_RESET;
}

typedef struct open_attempts {
    unsigned crash_count, exit_count;
    bool was_running; /* the process, before the last attempt */
} open_attempts;

/* A set-user-ID program and a debugger fail under a tracer, so the last first attempt has none. */
static bool prepare_retry(gs_session *self, open_attempts *attempts, bool is_crash) {
    attempts->crash_count += is_crash;
    attempts->exit_count += !is_crash;
    if (self->end == GS_END_HANG && !self->has_opened)
        return false;
    if (attempts->exit_count < (self->has_opened ? MAX_EXIT_COUNT : MAX_FIRST_EXIT_COUNT) &&
        attempts->crash_count < (self->has_opened ? MAX_CRASH_COUNT : MAX_FIRST_CRASH_COUNT))
        return true;
    gs_child_process *child = &self->channel->child;
    if (self->has_opened || !child->should_trace || child->pid)
        return false;
    child->should_trace = false;
    return true;
}

/* Returns true if the attempt should be repeated. */
static bool handle_open_failure(gs_session *self, uint32_t request_id, open_attempts *attempts) {
    const gs_process_failure *failure = g_queue_peek_head(&self->channel->failures);
    bool is_crash = failure && failure->is_crash;
    const char *label = get_end_label(self);
    /* A system that has never worked, or a server that exits before it listens, is misconfigured. */
    bool is_start_error = !self->has_opened || (self->end == GS_END_NONE && !attempts->was_running);
    if (failure && !is_crash && (is_start_error || g_str_equal(label, "exit:0")))
        gs_process_failure_destroy(g_queue_pop_head(&self->channel->failures));
    abort_session(self);
    record_failures_of_word(self);
    if (gs_target_is_stopped(self->target) || self->channel->is_server_shared)
        return false;
    if (prepare_retry(self, attempts, is_crash))
        return true;
    report_open_failure(self, request_id, label);
    return false;
}

/* A server that is terminating because of an earlier connection may still accept a new one. One that closes
 * two connections at once is working. */
static bool is_started(const gs_session *self, uint32_t request_id, const open_attempts *attempts) {
    if (self->end == GS_END_CLOSED)
        return request_id == GS_REQUEST_BANNER && attempts->exit_count > 0;
    return self->end != GS_END_NONE && !gs_session_has_ended(self);
}

/* For the result of start_session. Returns true if the server is restarting, and the attempt should be
 * repeated.
 */
static bool wait_for_restart(gs_session *self) {
    gs_channel *channel = self->channel;
    int error = channel->connect_error;
    if (!error && !self->has_opened)
        gs_mark_server_reached(self->restarts.address);
    if (!error && (self->end != GS_END_CLOSED || !self->restarts.has_served))
        return false;
    if (gs_restart_tracker_wait(&self->restarts, error)) {
        channel->ops->close(channel);
        return true;
    }
    if (error && !gs_target_is_stopped(self->target) &&
        !gs_restart_tracker_report_outage(&self->restarts, error))
        channel->ops->report_start_failure(channel, g_strerror(error));
    return false;
}

bool gs_session_open(gs_session *session) {
    assert(!session->is_open);
    if (gs_target_is_stopped(session->target))
        return false;
    session->target->reset_count++;
    if (session->is_reset &&
        (session->reader.mode == GS_WAIT_EXTENDED || gs_channel_collect_failures(session->channel))) {
        abort_session(session);
        record_failures_of_word(session);
    }
    for (open_attempts attempts = {}; !session->is_reset;) {
        attempts.was_running = session->channel->child.pid != 0;
        uint32_t request_id = start_session(session);
        if (session->is_server_external && wait_for_restart(session))
            continue;
        if (is_started(session, request_id, &attempts))
            break;
        if (!handle_open_failure(session, request_id, &attempts))
            return false;
    }
    session->word.count = 0;
    session->word_hash = 0;
    session->is_reset = session->is_close_unconfirmed = false;
    return session->is_open = session->has_opened = true;
}

static gs_symbol intern_label(gs_session *self, const char *label) {
    return gs_target_intern_output(self->target, label, strlen(label));
}

static gs_symbol intern_response(gs_session *self) {
    const GString *response =
        self->channel->response->len ? self->channel->response : self->channel->stderr_output;
    if (response->len == 0 && self->end == GS_END_CLOSED)
        return intern_label(self, GS_CLOSED_LABEL);
    const gs_response_format *format = &self->reader.boundaries.format;
    gs_response_format_name(format, response->str, response->len, self->output_name);
    if (self->output_name->len > GS_MAX_OUTPUT_BYTES ||
        (response->len > GS_MAX_OUTPUT_BYTES && !format->pattern))
        gs_target_set_error(self->target,
                            "a response is longer than the limit of %d bytes\n  Reduce it to its class with "
                            "--classify REGEX.",
                            GS_MAX_OUTPUT_BYTES);
    return gs_target_intern_output(self->target, self->output_name->str, self->output_name->len);
}

gs_symbol gs_session_send_input(gs_session *session, gs_symbol input) {
    assert(session->is_open && !gs_session_has_ended(session));
    gs_target *target = session->target;
    const gs_message *message = gs_alphabet_get_message(target->alphabet, input);
    target->step_count++;
    gs_push(session->word, input);
    if (session->end == GS_END_CLOSED)
        return intern_label(session, GS_CLOSED_LABEL);
    /* A transient symbol may later denote another message. */
    session->word_hash = input & GS_TRANSIENT_FLAG
                             ? gs_hash_bytes(session->word_hash, message->data, message->size)
                             : gs_hash_combine(session->word_hash + 1, input);
    session->end = send_request(session, GS_REQUEST_FIRST_INPUT + message->declared_input, message->data,
                                message->size, session->channel->is_line_based);
    if (session->end == GS_END_TIMEOUT || session->end == GS_END_PREDICTED)
        target->assumptions |= GS_ASSUMES_RESPONSE_END;
    if (session->is_server_external && !gs_session_has_ended(session))
        session->is_close_unconfirmed = !gs_restart_tracker_record_step(
            &session->restarts, &session->word, session->word_hash, session->channel->response->len > 0,
            session->end == GS_END_CLOSED);
    if (session->end == GS_END_FAILURE) {
        session->finding_index = record_failures(session);
        return target->findings.at[session->finding_index].label | GS_TERMINAL_FLAG;
    }
    if (session->end == GS_END_HANG)
        return intern_label(session, GS_HANG_LABEL) | GS_TERMINAL_FLAG;
    return gs_session_has_ended(session) ? GS_NONE : intern_response(session);
}

static void wait_for_idle_server(gs_session *self) {
    self->end = self->channel->child.pid ? gs_response_reader_receive(&self->reader, GS_REQUEST_DISCONNECT, 0)
                                         : GS_END_CLOSED;
}

static void reset_program(gs_session *self) {
    self->reader.word_timing = (gs_word_timing){};
    self->end = send_reset_line(self);
    self->is_reset = !gs_session_has_ended(self);
    const gs_process_failure *failure = g_queue_peek_head(&self->channel->failures);
    if (failure && g_str_equal(failure->label, "exit:0"))
        gs_process_failure_destroy(g_queue_pop_head(&self->channel->failures));
}

uint32_t gs_session_close(gs_session *session) {
    gs_channel *channel = session->channel;
    bool is_intact = session->is_open && !gs_session_has_ended(session);
    session->has_unread_data = false;
    get_valid_word(session);
    if (!is_intact) {
        if (session->is_open)
            abort_session(session);
        record_failures_of_word(session);
        return session->finding_index = GS_ABSENT;
    }
    /* After an inferred empty response, the data might still arrive during the next word. */
    if (channel->is_reusable && !session->reader.word_timing.unanswered_since_us) {
        reset_program(session);
    } else {
        session->has_unread_data = channel->ops->close(channel);
        session->reader.word_timing.has_unread_data = session->has_unread_data;
        wait_for_idle_server(session);
    }
    session->is_open = false;
    if (session->end == GS_END_HANG && channel->is_server)
        g_queue_push_tail(&channel->failures, g_memdup2(&(gs_process_failure){.label = GS_HANG_LABEL},
                                                        sizeof(gs_process_failure)));
    /* After a cancellation, a server finishes the disconnect undisturbed. */
    if (gs_session_has_ended(session) && !(channel->is_server && session->end == GS_END_ABANDONED))
        abort_session(session);
    return session->finding_index = record_failures(session);
}

bool gs_session_check_server(gs_session *session) {
    assert(!session->is_open);
    session->word.count = 0;
    wait_for_idle_server(session);
    bool is_working = session->end == GS_END_CLOSED && session->channel->child.pid;
    if (!is_working)
        abort_session(session);
    return record_failures(session) == GS_ABSENT && is_working;
}

static void wait_for_last_failure(gs_session *self) {
    gs_channel *channel = self->channel;
    gint64 deadline_us = g_get_monotonic_time() + SHUTDOWN_TIMEOUT_US;
    while (!gs_channel_collect_failures(channel) && channel->child.pid &&
           g_get_monotonic_time() < deadline_us) {
        gs_process_activity activity = gs_process_monitor_scan_tasks(&channel->monitor, 0, false);
        if (!activity.is_running && !activity.timer_count)
            break;
        g_usleep(SHUTDOWN_SAMPLE_INTERVAL_US);
    }
}

void gs_session_free(gs_session *session) {
    gs_channel *channel = session->channel;
    if (channel && channel->child.pid) {
        if (channel->is_server)
            channel->ops->close(channel);
        if (!gs_session_has_ended(session) || !session->is_open)
            wait_for_last_failure(session);
        /* The log still has the report of a transient process that has been recorded. */
        if (session->end != GS_END_FAILURE)
            gs_channel_collect_logged_failure(channel);
        gs_channel_stop_process(channel);
    }
    if (channel)
        record_failures_of_word(session);
    gs_channel_destroy(channel);
    gs_response_reader_free(&session->reader);
    gs_restart_tracker_free(&session->restarts);
    gs_crash_tracker_free(&session->crashes);
    gs_word_free(&session->word);
    g_string_free(session->message, TRUE);
    g_string_free(session->output_name, TRUE);
    g_free(session->reset_line);
    g_free(session->target_options);
}
