#include "targets/backends/stream/response_timing.h"

enum {
    MIN_HANG_TIMEOUT_US = G_USEC_PER_SEC, /* less would report delays under load as findings */
};

gint64 gs_response_reader_get_hang_timeout_us(const gs_response_reader *reader, uint32_t request_id) {
    return MAX(GS_LONG_WAIT_FACTOR * reader->channel->timeout_us,
               request_id == GS_REQUEST_BANNER ? GS_START_TIMEOUT_US : MIN_HANG_TIMEOUT_US);
}

/* A part of a response that takes over 1.5 timeouts delays the next response noticeably. That evidence is
 * needed only if no instance observes the processes. */
void gs_response_reader_extend_timeouts(gs_response_reader *reader) {
    const gs_word_timing *timing = &reader->word_timing;
    gint64 timeout_us = reader->channel->timeout_us;
    gint64 now_us = g_get_monotonic_time();
    bool is_observed = reader->channel->child.path || reader->channel->is_server_shared;
    gint64 unanswered_us = timing->unanswered_since_us ? now_us - timing->unanswered_since_us : 0;
    gint64 delay_us = timing->has_unread_data && timing->inferred_since_us
                          ? now_us - timing->inferred_since_us
                      : is_observed || !timing->max_delay_us ? 0
                                                             : timing->max_delay_us + unanswered_us;
    reader->extended_response_timeout_us =
        CLAMP(unanswered_us + timeout_us, GS_LONG_WAIT_FACTOR * timeout_us, GS_MAX_WAIT_FACTOR * timeout_us);
    reader->extended_continuation_timeout_us =
        MIN(timeout_us + delay_us + delay_us / 4 + (is_observed ? 0 : timeout_us / 2),
            GS_MAX_WAIT_FACTOR * timeout_us);
}

gint64 gs_get_response_timeout_us(const gs_response_reader *self, uint32_t request_id) {
    const gs_request_timing *timing = &self->timings.at[request_id];
    bool is_long_wait = request_id >= GS_REQUEST_FIRST_INPUT && !timing->has_long_wait_expired;
    gint64 timeout_us = MAX(self->channel->timeout_us * (is_long_wait ? GS_LONG_WAIT_FACTOR : 1),
                            timing->response_timeout_us);
    return MAX(timeout_us, self->mode == GS_WAIT_EXTENDED ? self->extended_response_timeout_us : 0);
}

gint64 gs_get_continuation_timeout_us(const gs_response_reader *self, uint32_t request_id) {
    gint64 timeout_us = MAX(self->channel->timeout_us, self->timings.at[request_id].continuation_timeout_us);
    return MAX(timeout_us, self->mode == GS_WAIT_EXTENDED ? self->extended_continuation_timeout_us : 0);
}

/* What was learned while the greeting was incomplete describes the greeting, not the requests or the idle
 * system. */
void gs_record_greeting(gs_response_reader *self, const gs_response_wait *wait) {
    if (!gs_greeting_tracker_record_greeting(&self->greetings, wait->last_data_us))
        return;
    memset(self->timings.at, 0, self->timings.count * sizeof *self->timings.at);
    self->idle_timer_count = 0;
    self->sleeps_after_banner = false;
}

static void learn_delay(gs_response_reader *self, gint64 delay_us, gint64 *learned_timeout_us) {
    gint64 timeout_us = self->channel->timeout_us;
    if (delay_us <= timeout_us / 2)
        return;
    self->word_timing.max_delay_us = MAX(self->word_timing.max_delay_us, delay_us);
    *learned_timeout_us = CLAMP(2 * delay_us, *learned_timeout_us, GS_MAX_WAIT_FACTOR * timeout_us);
}

static void track_greeting(gs_response_reader *self, const gs_response_wait *wait, gs_response_end end) {
    gs_channel *channel = self->channel;
    gs_first_response *first_response = &self->greetings.first_response;
    if (wait->request_id == GS_REQUEST_BANNER) {
        self->greetings.is_end_inferred = end == GS_END_TIMEOUT || end == GS_END_PREDICTED;
        if (end <= GS_END_PREDICTED)
            gs_record_greeting(self, wait);
    } else if (wait->request_id >= GS_REQUEST_FIRST_INPUT && !first_response->delay_us) {
        gs_greeting_tracker_record_response(&self->greetings, wait->start_us, wait->first_data_us);
        if (end == GS_END_TIMEOUT && !wait->first_data_us && self->greetings.is_end_inferred) {
            first_response->is_overdue = true;
            first_response->is_blocked =
                channel->ops->get_input_inode(channel) && !channel->ops->is_input_consumed(channel);
        }
    }
}

void gs_record_response_timing(gs_response_reader *self, const gs_response_wait *wait, gs_response_end end) {
    gs_request_timing *timing = &self->timings.at[wait->request_id];
    gs_word_timing *word_timing = &self->word_timing;
    bool is_empty = self->channel->response->len == 0;
    track_greeting(self, wait, end);
    if (wait->request_id != GS_REQUEST_BANNER) {
        learn_delay(self, wait->first_data_us - wait->start_us, &timing->response_timeout_us);
        learn_delay(self, wait->max_gap_us, &timing->continuation_timeout_us);
    }
    /* A program that is reused gives its banner only in some words. */
    if (wait->request_id != GS_REQUEST_BANNER || !self->channel->is_reusable)
        word_timing->received_size += self->channel->response->len;
    timing->has_been_empty |= is_empty && end <= GS_END_PREDICTED;
    bool is_verified_banner = wait->request_id == GS_REQUEST_BANNER && self->is_banner_verified &&
                              !gs_greeting_tracker_is_partial(&self->greetings);
    if ((end == GS_END_TIMEOUT || end == GS_END_PREDICTED) && !is_verified_banner)
        word_timing->inferred_since_us = word_timing->inferred_since_us ?: wait->start_us;
    if (end == GS_END_TIMEOUT && is_empty && wait->request_id >= GS_REQUEST_FIRST_INPUT) {
        timing->has_long_wait_expired = true;
        word_timing->unanswered_since_us = word_timing->unanswered_since_us ?: wait->start_us;
    }
}
