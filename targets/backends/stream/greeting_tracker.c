#include "targets/backends/stream/greeting_tracker.h"

#include <string.h>

enum {
    /* The usual duration of a probe, and its bounds in timeouts. */
    PROBE_DURATION_US = 4 * G_USEC_PER_SEC,
    MIN_PROBE_FACTOR = 10,
    MAX_PROBE_FACTOR = 40,
    MAX_PROBE_DURATION_US = 20 * G_USEC_PER_SEC,   /* if there is evidence of a longer delay */
    MIN_GREETING_TIMEOUT_US = 10 * G_USEC_PER_SEC, /* for the rest of a partial greeting */
    SLOW_RESPONSE_FACTOR = 5, /* timeouts after which a first response is evidence by itself */
};

void gs_greeting_tracker_init(gs_greeting_tracker *tracker, const gs_channel *channel, bool is_binary) {
    *tracker = (gs_greeting_tracker){.channel = channel,
                                     .is_binary = is_binary,
                                     .longest_greeting = g_string_new(nullptr),
                                     .greeting = g_string_new(nullptr)};
}

void gs_greeting_tracker_free(gs_greeting_tracker *tracker) {
    if (!tracker->greeting)
        return;
    g_string_free(tracker->longest_greeting, TRUE);
    g_string_free(tracker->greeting, TRUE);
}

void gs_greeting_tracker_begin_session(gs_greeting_tracker *tracker, gint64 start_us) {
    tracker->start_us = start_us;
    tracker->has_grown = false;
    tracker->probe_duration_us = tracker->next_probe_duration_us;
    tracker->next_probe_duration_us = 0;
    tracker->first_response = (gs_first_response){};
}

static size_t count_lines(const GString *text) {
    size_t line_count = 0;
    for (size_t i = 0; i < text->len; i++)
        line_count += text->str[i] == '\n';
    return line_count;
}

/* Greetings contain dates and session ids, so text is compared by its line count. */
static bool is_shorter(const gs_greeting_tracker *self, const GString *greeting, const GString *other) {
    if (greeting->len < other->len &&
        (self->is_binary || memcmp(greeting->str, other->str, greeting->len) == 0))
        return true;
    return !self->is_binary && count_lines(greeting) < count_lines(other);
}

bool gs_greeting_tracker_is_partial(gs_greeting_tracker *tracker) {
    const GString *response = tracker->channel->response, *stderr_output = tracker->channel->stderr_output;
    g_string_append_len(g_string_truncate(tracker->greeting, 0), stderr_output->str,
                        (gssize)stderr_output->len);
    g_string_append_len(tracker->greeting, response->str, (gssize)response->len);
    return is_shorter(tracker, tracker->greeting, tracker->longest_greeting);
}

static gint64 get_usual_probe_duration_us(const gs_greeting_tracker *self) {
    gint64 timeout_us = self->channel->timeout_us;
    return CLAMP(PROBE_DURATION_US, MIN_PROBE_FACTOR * timeout_us, MAX_PROBE_FACTOR * timeout_us);
}

static gint64 get_partial_timeout_us(const gs_greeting_tracker *self) {
    gint64 timeout_us = MAX(MIN_GREETING_TIMEOUT_US, MAX_PROBE_FACTOR * self->channel->timeout_us);
    return MAX(self->is_variable ? 0 : timeout_us, 2 * self->max_delay_us);
}

static bool is_data_late(const gs_greeting_tracker *self, gint64 data_us) {
    return data_us - self->start_us > self->channel->timeout_us;
}

gint64 gs_greeting_tracker_get_deadline_us(gs_greeting_tracker *tracker, gint64 last_data_us) {
    if (gs_greeting_tracker_is_partial(tracker))
        return tracker->start_us + MAX(get_partial_timeout_us(tracker), tracker->probe_duration_us);
    gint64 deadline_us = tracker->start_us + tracker->probe_duration_us;
    return is_data_late(tracker, last_data_us)
               ? MIN(deadline_us, last_data_us + get_usual_probe_duration_us(tracker))
               : deadline_us;
}

bool gs_greeting_tracker_record_greeting(gs_greeting_tracker *tracker, gint64 last_data_us) {
    if (gs_greeting_tracker_is_partial(tracker)) {
        tracker->is_variable |= g_get_monotonic_time() >= tracker->start_us + get_partial_timeout_us(tracker);
        return false;
    }
    tracker->max_delay_us = MAX(tracker->max_delay_us, last_data_us - tracker->start_us);
    if (!is_shorter(tracker, tracker->longest_greeting, tracker->greeting))
        return false;
    g_string_append_len(g_string_truncate(tracker->longest_greeting, 0), tracker->greeting->str,
                        (gssize)tracker->greeting->len);
    tracker->has_grown = true;
    return is_data_late(tracker, last_data_us);
}

void gs_greeting_tracker_record_response(gs_greeting_tracker *tracker, gint64 request_us,
                                         gint64 first_data_us) {
    gs_first_response *response = &tracker->first_response;
    if (response->delay_us || !first_data_us)
        return;
    response->delay_us = MAX(first_data_us - request_us, 1);
    response->arrival_us = first_data_us - tracker->start_us;
    tracker->has_response = true;
}

bool gs_greeting_tracker_is_response_late(const gs_greeting_tracker *tracker,
                                          const gs_first_response *response) {
    return response->is_overdue || response->delay_us > tracker->channel->timeout_us;
}

/* A slow response has the same delay however long the wait before its input was, and a greeting has not. */
static bool has_evidence(const gs_greeting_tracker *self, const gs_first_response *original) {
    const gs_first_response *replayed = &self->first_response;
    gint64 timeout_us = self->channel->timeout_us;
    return (replayed->is_overdue && (!self->has_response || replayed->is_blocked)) ||
           ABS(replayed->delay_us - original->delay_us) > timeout_us ||
           replayed->delay_us > SLOW_RESPONSE_FACTOR * timeout_us;
}

bool gs_greeting_tracker_plan_probe(gs_greeting_tracker *tracker, const gs_first_response *original,
                                    bool have_outputs_changed) {
    const gs_first_response *replayed = &tracker->first_response;
    bool is_replay_late = gs_greeting_tracker_is_response_late(tracker, replayed);
    /* A replay that has received more of the greeting, and has then had a prompt response, needs no probe. */
    bool is_explained = tracker->has_grown && !is_replay_late;
    if (!tracker->is_end_inferred || is_explained ||
        !(have_outputs_changed || has_evidence(tracker, original)))
        return false;
    gint64 usual_duration_us = get_usual_probe_duration_us(tracker);
    gint64 delay_us = replayed->is_blocked ? MAX_PROBE_DURATION_US
                      : is_replay_late     ? replayed->arrival_us
                                           : 0;
    gint64 duration_us = MAX(usual_duration_us,
                             delay_us > usual_duration_us / 2 ? MIN(2 * delay_us, MAX_PROBE_DURATION_US) : 0);
    if (duration_us <= tracker->max_probe_duration_us ||
        (tracker->max_probe_duration_us && delay_us <= tracker->max_probe_duration_us))
        return false;
    tracker->next_probe_duration_us = tracker->max_probe_duration_us = duration_us;
    return true;
}

bool gs_greeting_tracker_plan_longer_wait(gs_greeting_tracker *tracker) {
    const gs_first_response *response = &tracker->first_response;
    if (!tracker->is_end_inferred ||
        response->delay_us <= tracker->channel->timeout_us + tracker->response_delay_us)
        return false;
    if (tracker->probe_duration_us)
        tracker->response_delay_us = response->delay_us;
    else
        tracker->next_probe_duration_us = MIN(2 * response->arrival_us, MAX_PROBE_DURATION_US);
    return tracker->next_probe_duration_us != 0;
}
