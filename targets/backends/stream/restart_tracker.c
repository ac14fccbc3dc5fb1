#include "targets/backends/stream/restart_tracker.h"

#include "base/text.h"

enum {
    FIRST_CONTACT_TIMEOUT_US = 2 * G_USEC_PER_SEC, /* short, since the address is more likely wrong */
    MIN_RESTART_TIMEOUT_US = 20 * G_USEC_PER_SEC,
    RESTART_TIMEOUT_FACTOR = 200, /* in step timeouts */
    MIN_BACKOFF_US = 1000,
    MAX_WORD_COUNT = 1 << 20, /* bounds the memory of closing_words */
};

static const char key_prefix[] = "greystate server ";

/* Quarks serve as a thread-safe set that outlives every instance. */
void gs_mark_server_reached(const char *address) {
    g_autofree char *key = g_strconcat(key_prefix, address, nullptr);
    g_quark_from_string(key);
}

static bool is_server_known(const gs_restart_tracker *self) {
    g_autofree char *key = g_strconcat(key_prefix, self->address, nullptr);
    return g_quark_try_string(key) != 0;
}

void gs_restart_tracker_init(gs_restart_tracker *tracker, gs_crash_tracker *crashes, const char *address,
                             gint64 step_timeout_us) {
    *tracker = (gs_restart_tracker){
        .crashes = crashes,
        .address = g_strdup(address),
        .timeout_us = MAX(MIN_RESTART_TIMEOUT_US, RESTART_TIMEOUT_FACTOR * step_timeout_us)};
}

void gs_restart_tracker_free(gs_restart_tracker *tracker) {
    g_free(tracker->address);
    gs_word_free(&tracker->last_word);
    gs_map_free(&tracker->responsive_inputs);
    gs_map_free(&tracker->closing_words);
}

static void record_outage(gs_restart_tracker *self, int connect_error) {
    g_autofree char *report = g_strdup_printf("The server stopped accepting connections: %s\n",
                                              connect_error ? g_strerror(connect_error) : "each is closed");
    uint32_t finding_index = gs_crash_tracker_record_failure(
        self->crashes, &(gs_process_failure){.label = GS_SERVER_DOWN_LABEL, .report = report});
    gs_crash_tracker_drop_freed_inputs(self->crashes, &self->last_word);
    if (self->last_hash == self->outage_hash && self->last_word.count)
        gs_crash_tracker_confirm_word(self->crashes, finding_index, &self->last_word);
    else
        gs_crash_tracker_suggest_word(self->crashes, finding_index, &self->last_word);
    self->outage_hash = self->last_hash;
    self->is_outage_recorded = true;
}

bool gs_restart_tracker_wait(gs_restart_tracker *tracker, int connect_error) {
    gs_target *target = tracker->crashes->target;
    if (gs_target_is_stopped(target))
        return false;
    /* A working server may drop a single connection. */
    if (tracker->has_served && !tracker->is_outage_recorded && (connect_error || tracker->outage_start_us))
        record_outage(tracker, connect_error);
    gint64 now_us = g_get_monotonic_time();
    tracker->outage_start_us = tracker->outage_start_us ?: now_us;
    gint64 elapsed_us = now_us - tracker->outage_start_us;
    if (elapsed_us >= (is_server_known(tracker) ? tracker->timeout_us : FIRST_CONTACT_TIMEOUT_US))
        return false;
    g_usleep((gulong)CLAMP(elapsed_us / 4, MIN_BACKOFF_US, GS_POLL_INTERVAL_US));
    return gs_target_poll(target);
}

bool gs_restart_tracker_report_outage(gs_restart_tracker *tracker, int connect_error) {
    gs_target *target = tracker->crashes->target;
    g_autofree char *address = gs_text_make_printable(tracker->address);
    if (!is_server_known(tracker))
        return false;
    gs_crash_tracker_drop_freed_inputs(tracker->crashes, &tracker->last_word);
    g_autofree char *word =
        gs_alphabet_quote_word(target->alphabet, tracker->last_word.at, tracker->last_word.count);
    gs_target_set_error(target,
                        "the server at %s has stopped, and was not restarted within %.0f s: %s%s%s\n"
                        "  Likely cause: it has crashed or exited. Start it again, or let --server COMMAND "
                        "restart it.",
                        address, (double)tracker->timeout_us / G_USEC_PER_SEC, g_strerror(connect_error),
                        *word ? "\n  Its last inputs:  " : "", word);
    return true;
}

static bool confirm_close(gs_restart_tracker *self, uint64_t word_hash) {
    if (gs_map_get(&self->closing_words, word_hash) == GS_ABSENT && word_hash != self->close_hash)
        return false;
    if (self->closing_words.count == MAX_WORD_COUNT)
        gs_map_free(&self->closing_words);
    gs_map_put(&self->closing_words, word_hash, 1);
    return true;
}

bool gs_restart_tracker_record_step(gs_restart_tracker *tracker, const gs_word *word, uint64_t word_hash,
                                    bool has_response, bool is_closed) {
    if (word->count == 1 && has_response && !(word->at[0] & GS_TRANSIENT_FLAG))
        gs_map_put(&tracker->responsive_inputs, word_hash, 1);
    if (is_closed && !has_response && gs_map_get(&tracker->responsive_inputs, word_hash) != GS_ABSENT)
        return !gs_restart_tracker_wait(tracker, 0);
    tracker->has_served = true;
    tracker->outage_start_us = 0;
    tracker->is_outage_recorded = false;
    tracker->last_word.count = word->count - 1;
    gs_push(tracker->last_word, gs_last(*word));
    tracker->last_hash = word_hash;
    if (!is_closed && word_hash == tracker->close_hash)
        tracker->close_hash = 0;
    if (!is_closed)
        return true;
    bool is_confirmed = confirm_close(tracker, word_hash);
    tracker->close_hash = word_hash;
    return is_confirmed;
}
