#include "targets/backends/stream/response_reader.h"

#include "base/libc/limits.h"
#include "targets/backends/stream/response_timing.h"

#include <assert.h>
#include <sched.h>

enum {
    MIN_TIMER_TIMEOUT_US = 10 * G_USEC_PER_SEC, /* for a timer that the request has started */
    /* A process tree is sampled after each of YIELD_COUNT yields, and then at intervals that double. */
    YIELD_COUNT = 8,
    MIN_SAMPLE_INTERVAL_US = 10,
    MAX_SAMPLE_INTERVAL_US = 8000,
    MAX_WORD_COUNT = 1 << 20, /* bounds the memory of end_by_word */
};

static constexpr uint32_t END_MASK = 3; /* of the values of end_by_word */

void gs_response_reader_init(gs_response_reader *reader, gs_channel *channel, uint32_t input_count) {
    reader->channel = channel;
    gs_greeting_tracker_init(&reader->greetings, channel, reader->boundaries.format.is_binary);
    gs_resize(reader->timings, GS_REQUEST_FIRST_INPUT + input_count);
}

void gs_response_reader_free(gs_response_reader *reader) {
    gs_response_boundary_cache_free(&reader->boundaries);
    gs_greeting_tracker_free(&reader->greetings);
    gs_release(reader->timings);
    gs_map_free(&reader->end_by_word);
}

static uint64_t get_class_hash(gs_response_reader *self, gs_response_wait *wait) {
    const GString *response = self->channel->response;
    if (wait->hashed_size != response->len)
        wait->class_hash =
            gs_response_boundary_cache_hash_class(&self->boundaries, wait->request_id, response);
    wait->hashed_size = response->len;
    return wait->class_hash;
}

static gs_wait_mode get_wait_mode(const gs_response_reader *self, const gs_response_wait *wait) {
    return wait->request_id == GS_REQUEST_BANNER && self->is_banner_verified ? GS_WAIT_SHORT : self->mode;
}

/* Without a response to wait for, the system could receive the next input together with this one. */
static bool has_end_marker(const gs_response_reader *self, const gs_response_wait *wait) {
    return (self->channel->response->len || wait->request_id < GS_REQUEST_FIRST_INPUT) &&
           !self->channel->is_closed;
}

static uint32_t encode_end(uint64_t class_hash, gs_response_end end) {
    static_assert(GS_END_PREDICTED <= END_MASK);
    return (uint32_t)(class_hash >> 33 & ~(uint64_t)END_MASK) | end;
}

/* Beside the start of a process, observing an end costs little, and it also receives standard error. */
static bool should_remember_ends(const gs_response_reader *self, const gs_response_wait *wait) {
    return self->channel->is_server || (self->channel->is_reusable && wait->request_id != GS_REQUEST_BANNER);
}

/* Returns true if a new wait in `mode` would show no more than the one that gave `end`. */
static bool is_end_sufficient(const gs_response_reader *self, gs_response_end end, gs_wait_mode mode) {
    if (mode == GS_WAIT_EXTENDED)
        return end == GS_END_TIMEOUT && self->channel->response->len &&
               self->extended_continuation_timeout_us == self->channel->timeout_us;
    return mode == GS_WAIT_SHORT || end != GS_END_PREDICTED;
}

/* Returns true if only an observation can end the greeting at this time. */
static bool is_greeting_pending(gs_response_reader *self, const gs_response_wait *wait) {
    if (wait->request_id != GS_REQUEST_BANNER || self->channel->is_closed)
        return false;
    gint64 min_wait_us =
        get_wait_mode(self, wait) == GS_WAIT_EXTENDED ? GS_LONG_WAIT_FACTOR * self->channel->timeout_us : 0;
    return wait->now_us < MAX(wait->start_us + min_wait_us,
                              gs_greeting_tracker_get_deadline_us(&self->greetings, wait->last_data_us));
}

static gs_response_end recall_end(gs_response_reader *self, gs_response_wait *wait) {
    gs_wait_mode mode = get_wait_mode(self, wait);
    if ((mode == GS_WAIT_SHORT && !self->channel->child.pid) || !has_end_marker(self, wait) ||
        is_greeting_pending(self, wait))
        return GS_END_NONE;
    uint32_t value = gs_map_get(&self->end_by_word, wait->word_hash);
    gs_response_end end = value & END_MASK;
    wait->is_recalled = value != GS_ABSENT && value == encode_end(get_class_hash(self, wait), end) &&
                        is_end_sufficient(self, end, mode);
    return wait->is_recalled ? end : GS_END_NONE;
}

static void remember_end(gs_response_reader *self, gs_response_wait *wait, gs_response_end end) {
    if (!should_remember_ends(self, wait) || self->channel->stderr_output->len ||
        (end == GS_END_PREDICTED && !self->channel->child.pid))
        return;
    if (self->end_by_word.count == MAX_WORD_COUNT)
        gs_map_free(&self->end_by_word);
    gs_map_put(&self->end_by_word, wait->word_hash, encode_end(get_class_hash(self, wait), end));
}

/* Returns true if data arrived before deadline_us, or the connection was closed. */
static bool receive_data(gs_response_reader *self, gs_response_wait *wait, gint64 deadline_us) {
    gs_channel *channel = self->channel;
    size_t previous_size = channel->response->len;
    bool has_event = channel->ops->receive(channel, deadline_us);
    wait->now_us = g_get_monotonic_time();
    if (!has_event)
        return false;
    if (channel->response->len > previous_size) {
        wait->max_gap_us = MAX(wait->max_gap_us, wait->last_data_us ? wait->now_us - wait->last_data_us : 0);
        wait->first_data_us = wait->first_data_us ?: wait->now_us;
        wait->last_data_us = wait->now_us;
    }
    wait->silence_deadline_us =
        MAX(channel->response->len || channel->is_closed ? 0 : wait->silence_deadline_us,
            wait->now_us + gs_get_continuation_timeout_us(self, wait->request_id));
    wait->sample_interval_us = MIN_SAMPLE_INTERVAL_US;
    wait->yield_count = 0;
    return true;
}

/* Returns true if no task can take the next request, so that this one is unfinished. */
static bool is_busy(const gs_response_reader *self, const gs_process_activity *activity) {
    if (activity->is_running)
        return !(self->has_background_load && self->channel->is_closed);
    if (activity->reader_id)
        return false;
    bool is_deadlocked = !activity->has_acceptor && !activity->has_unknown_wait && !activity->timer_count;
    return is_deadlocked ||
           (!self->channel->is_server && activity->sleeper_id && gs_is_single_threaded(activity->sleeper_id));
}

/* A task that is still running after the system has responded and reads again is unrelated to requests. */
static bool detect_background_load(gs_response_reader *self, const gs_response_wait *wait) {
    gs_channel *channel = self->channel;
    gint64 deadline_us =
        wait->start_us + gs_response_reader_get_hang_timeout_us(self, GS_REQUEST_FIRST_INPUT);
    if (self->has_background_load || wait->now_us < deadline_us || !has_end_marker(self, wait))
        return false;
    return self->has_background_load =
               gs_process_monitor_scan_tasks(&channel->monitor, channel->ops->get_input_inode(channel), true)
                   .reader_id != 0;
}

static gs_response_end check_for_hang(gs_response_reader *self, gs_response_wait *wait) {
    if (wait->now_us >= wait->silence_deadline_us)
        wait->silence_deadline_us = wait->now_us + self->channel->timeout_us;
    if (wait->now_us < wait->hang_deadline_us) {
        if (wait->request_id == GS_REQUEST_BANNER)
            detect_background_load(self, wait);
        return GS_END_NONE;
    }
    if (gs_channel_is_sanitizer_reporting(self->channel))
        return wait->now_us < wait->hang_deadline_us + GS_START_TIMEOUT_US ||
                       !gs_channel_collect_logged_failure(self->channel)
                   ? GS_END_NONE
                   : GS_END_FAILURE;
    if (!detect_background_load(self, wait))
        return GS_END_HANG;
    wait->hang_deadline_us = wait->now_us + gs_response_reader_get_hang_timeout_us(self, wait->request_id);
    return GS_END_NONE;
}

static bool has_new_sleeper(const gs_response_reader *self, const gs_process_activity *activity) {
    return activity->sleeper_id && !activity->reader_id && !self->sleeps_after_banner &&
           !self->has_background_sleeper;
}

/* A timer that the idle system does not have may delay the response, or a part of it. Returns the time until
 * which to wait for it, or 0. */
static gint64 get_timer_deadline_us(const gs_response_reader *self, const gs_response_wait *wait,
                                    const gs_process_activity *activity) {
    gint64 timeout_us = self->channel->timeout_us;
    gint64 long_deadline_us = wait->start_us + MAX(GS_MAX_WAIT_FACTOR * timeout_us, MIN_TIMER_TIMEOUT_US);
    if (wait->request_id == GS_REQUEST_BANNER)
        return 0;
    if (has_new_sleeper(self, activity))
        return long_deadline_us;
    if (activity->timer_count <= self->idle_timer_count)
        return 0;
    bool is_response_expected = !self->channel->response->len && !self->channel->is_closed &&
                                wait->request_id >= GS_REQUEST_FIRST_INPUT;
    return is_response_expected ? long_deadline_us
                                : (wait->first_data_us ?: wait->start_us) + GS_LONG_WAIT_FACTOR * timeout_us;
}

static bool can_predict_end(gs_response_reader *self, gs_response_wait *wait,
                            const gs_process_activity *activity) {
    return get_wait_mode(self, wait) == GS_WAIT_SHORT && has_end_marker(self, wait) &&
           (activity->reader_id || activity->has_unknown_wait || activity->timer_count) &&
           gs_response_boundary_cache_is_complete(&self->boundaries, get_class_hash(self, wait));
}

/* For a system that is idle as far as can be observed. */
static gs_response_end infer_end(gs_response_reader *self, gs_response_wait *wait,
                                 const gs_process_activity *activity) {
    gs_channel *channel = self->channel;
    bool is_expired = wait->now_us >= wait->silence_deadline_us;
    if (channel->is_closed) {
        bool may_crash_later = self->mode != GS_WAIT_SHORT && channel->child.pid && activity->timer_count;
        return may_crash_later && !is_expired ? GS_END_NONE : GS_END_CLOSED;
    }
    bool is_pending = is_greeting_pending(self, wait);
    if (!is_pending && can_predict_end(self, wait, activity))
        return GS_END_PREDICTED;
    if (!is_expired || receive_data(self, wait, 0))
        return GS_END_NONE;
    if (wait->request_id == GS_REQUEST_BANNER) {
        /* Data that a close follows at once is not recorded, since it announces an idle timeout. */
        gs_record_greeting(self, wait);
        if (is_pending) {
            wait->silence_deadline_us = wait->now_us + channel->timeout_us;
            return GS_END_NONE;
        }
        self->idle_timer_count = MAX(self->idle_timer_count, activity->timer_count);
        self->sleeps_after_banner |= activity->sleeper_id != 0;
    }
    return GS_END_TIMEOUT;
}

/* For a process tree in which a task is blocked reading the channel, and all input has been read. */
static gs_response_end get_reader_end(gs_response_reader *self, const gs_response_wait *wait,
                                      const gs_process_activity *activity) {
    if (gs_is_waiting_for_input(activity))
        return GS_END_OBSERVED;
    /* The other processes rarely write to the channel: they are a server's parent, or a program's helpers. */
    return get_wait_mode(self, wait) == GS_WAIT_SHORT && activity->timer_count <= self->idle_timer_count &&
                   gs_is_single_threaded(activity->reader_id)
               ? GS_END_PREDICTED
               : GS_END_NONE;
}

/* For a process tree that has a timer to wait for until deadline_us. */
static gs_response_end check_timer(gs_response_reader *self, gs_response_wait *wait,
                                   const gs_process_activity *activity, gint64 deadline_us) {
    wait->hang_deadline_us =
        MAX(wait->hang_deadline_us,
            wait->now_us + gs_response_reader_get_hang_timeout_us(self, wait->request_id));
    if (wait->now_us < deadline_us)
        return GS_END_NONE;
    if (has_new_sleeper(self, activity) && !activity->has_unknown_wait)
        return GS_END_HANG;
    self->has_background_sleeper |= has_new_sleeper(self, activity);
    self->idle_timer_count = MAX(self->idle_timer_count, activity->timer_count);
    return GS_END_NONE;
}

static gs_response_end observe_end(gs_response_reader *self, gs_response_wait *wait) {
    gs_channel *channel = self->channel;
    /* Order matters: once the input is consumed, a blocked read is later than the one that consumed it. */
    bool is_input_consumed =
        !channel->is_closed && (channel->response->len || channel->ops->is_input_consumed(channel));
    uint64_t input_inode = channel->is_closed ? 0 : channel->ops->get_input_inode(channel);
    gs_process_activity activity =
        gs_process_monitor_scan_tasks(&channel->monitor, input_inode, self->has_background_load);
    wait->is_running = activity.is_running;
    if (gs_channel_collect_failures(channel))
        return GS_END_FAILURE;
    if (!channel->child.pid)
        return GS_END_NONE;
    if (is_busy(self, &activity))
        return check_for_hang(self, wait);
    gs_response_end end =
        activity.reader_id && is_input_consumed ? get_reader_end(self, wait, &activity) : GS_END_NONE;
    if (end != GS_END_NONE && channel->ops->drain_output(channel))
        return end;
    gint64 timer_deadline_us = get_timer_deadline_us(self, wait, &activity);
    return timer_deadline_us ? check_timer(self, wait, &activity, timer_deadline_us)
                             : infer_end(self, wait, &activity);
}

static gs_response_end find_end(gs_response_reader *self, gs_response_wait *wait) {
    if (gs_channel_collect_failures(self->channel))
        return GS_END_FAILURE;
    gs_response_end end = recall_end(self, wait);
    if (end != GS_END_NONE)
        return end;
    return self->channel->child.pid ? observe_end(self, wait)
                                    : infer_end(self, wait, &(gs_process_activity){.has_unknown_wait = true});
}

static bool is_response_expected(const gs_response_reader *self, const gs_response_wait *wait) {
    const gs_channel *channel = self->channel;
    return !self->timings.at[wait->request_id].has_been_empty && !channel->response->len &&
           !channel->stderr_output->len && !channel->is_closed;
}

/* A timer that expires before the next kernel tick is expensive, so it is avoided where data is expected, and
 * where a task usually blocks within microseconds. */
static gint64 get_next_sample_time_us(const gs_response_reader *self, gs_response_wait *wait) {
    if (!self->channel->child.pid)
        return wait->silence_deadline_us;
    if (is_response_expected(self, wait))
        return wait->now_us + MIN(MAX_SAMPLE_INTERVAL_US, self->channel->timeout_us);
    if (wait->is_running && wait->yield_count++ < YIELD_COUNT) {
        sched_yield();
        return 0;
    }
    gint64 interval_us = wait->sample_interval_us;
    wait->sample_interval_us = MIN(2 * interval_us, MAX_SAMPLE_INTERVAL_US);
    gint64 remaining_us = wait->silence_deadline_us - wait->now_us;
    return wait->now_us + (remaining_us > 0 ? MIN(interval_us, remaining_us) : interval_us);
}

static gs_response_end wait_for_end(gs_response_reader *self, gs_response_wait *wait) {
    const gs_channel *channel = self->channel;
    gs_response_end end = is_response_expected(self, wait) ? GS_END_NONE : find_end(self, wait);
    while (end == GS_END_NONE) {
        if (!gs_target_poll(channel->target))
            return GS_END_ABANDONED;
        bool had_data = channel->response->len || channel->stderr_output->len > GS_MAX_OUTPUT_BYTES;
        bool is_endless = receive_data(self, wait, get_next_sample_time_us(self, wait)) && had_data &&
                          !channel->is_closed && wait->now_us >= wait->hang_deadline_us;
        end = find_end(self, wait);
        if (end == GS_END_NONE && is_endless && !gs_channel_is_sanitizer_reporting(self->channel))
            return GS_END_HANG;
    }
    return end;
}

static void record_boundary(gs_response_reader *self, gs_response_wait *wait, gs_response_end end) {
    const GString *response = self->channel->response;
    if (end == GS_END_FAILURE || end == GS_END_HANG)
        gs_response_boundary_cache_record_incomplete(&self->boundaries, wait->request_id, response,
                                                     response->len);
    else if (end != GS_END_PREDICTED)
        gs_response_boundary_cache_record_complete(&self->boundaries, wait->request_id, response,
                                                   end == GS_END_TIMEOUT);
    if (end <= GS_END_PREDICTED)
        remember_end(self, wait, end);
    self->sleeps_after_banner &= end != GS_END_OBSERVED;
}

/* Returns `end`, unless the complete response shows that it is wrong. */
static gs_response_end validate_end(gs_response_reader *self, const gs_response_wait *wait,
                                    gs_response_end end) {
    gs_channel *channel = self->channel;
    if (end > GS_END_CLOSED || wait->is_recalled || !channel->child.pid)
        return end;
    if (!gs_process_tracer_is_attached(channel->child.tracer) && gs_channel_collect_logged_failure(channel))
        return GS_END_FAILURE;
    return wait->request_id >= GS_REQUEST_FIRST_INPUT && channel->ops->disable_buffering &&
                   channel->ops->disable_buffering(channel)
               ? GS_END_BUFFERED
               : end;
}

gs_response_end gs_response_reader_receive(gs_response_reader *reader, uint32_t request_id,
                                           uint64_t word_hash) {
    gs_channel *channel = reader->channel;
    assert(request_id < reader->timings.count);
    g_string_truncate(channel->response, 0);
    g_string_truncate(channel->stderr_output, 0);
    gint64 start_us = g_get_monotonic_time();
    gint64 deadline_us = start_us + gs_get_response_timeout_us(reader, request_id);
    gs_response_wait wait = {.request_id = request_id,
                             .word_hash = word_hash,
                             .hashed_size = SIZE_MAX,
                             .start_us = start_us,
                             .now_us = start_us,
                             .silence_deadline_us = deadline_us,
                             .hang_deadline_us = deadline_us - channel->timeout_us +
                                                 gs_response_reader_get_hang_timeout_us(reader, request_id),
                             .sample_interval_us = MIN_SAMPLE_INTERVAL_US};
    if (request_id == GS_REQUEST_BANNER)
        gs_greeting_tracker_begin_session(&reader->greetings, start_us);
    gs_response_end end = validate_end(reader, &wait, wait_for_end(reader, &wait));
    if (end == GS_END_ABANDONED || end == GS_END_BUFFERED)
        return end;
    gs_record_response_timing(reader, &wait, end);
    if (!wait.is_recalled)
        record_boundary(reader, &wait, end);
    return end;
}
