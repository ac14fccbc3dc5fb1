#include "targets/backends/stream/replayer.h"

#include <assert.h>

enum { MAX_REPLAY_COUNT = 12 }; /* for one failure, or one close */

static bool is_stopped(const gs_replayer *self) {
    return gs_target_is_stopped(self->session.target);
}

void gs_replayer_close_session(gs_replayer *self) {
    gs_session *session = &self->session;
    uint32_t finding_index = gs_session_close(session);
    if (finding_index != GS_ABSENT)
        gs_crash_tracker_suggest_word(&session->crashes, finding_index, &session->word);
    self->is_synchronized = false;
}

bool gs_replayer_open_session(gs_replayer *self, const gs_word *word) {
    if (gs_session_open(&self->session))
        return true;
    assert(is_stopped(self) || self->session.channel->is_server_shared);
    gs_target_report_inconsistency(self->session.target, word->at, word->count);
    return false;
}

/* The attempts during an outage are not counted, since a timeout bounds them. */
static bool should_repeat_word(const gs_session *session, unsigned *close_count) {
    return session->end == GS_END_BUFFERED ||
           (session->is_close_unconfirmed &&
            (session->restarts.outage_start_us || ++*close_count < MAX_REPLAY_COUNT));
}

/* Runs `word` in a new session, up to its first terminal output. */
static void execute_word(gs_replayer *self, const gs_word *word, gs_wait_mode mode, gs_word *outputs) {
    gs_session *session = &self->session;
    unsigned close_count = 0;
    do {
        gs_replayer_close_session(self);
        session->reader.mode = mode;
        outputs->count = 0;
        bool is_open = gs_replayer_open_session(self, word);
        while (is_open && outputs->count < word->count && !gs_session_has_ended(session) &&
               gs_target_poll(self->session.target)) {
            gs_symbol output = gs_session_send_input(session, word->at[outputs->count]);
            gs_push(*outputs, output);
        }
        session->reader.mode = GS_WAIT_SHORT;
    } while (should_repeat_word(session, &close_count) && !is_stopped(self));
    session->is_close_unconfirmed = false;
    session->reader.is_banner_verified |= mode == GS_WAIT_EXTENDED && !is_stopped(self);
}

/* Like execute_word, with timeouts that cover the delays of the last session. */
static void run_word(gs_replayer *self, const gs_word *word, gs_wait_mode mode, gs_word *outputs) {
    gs_response_reader_extend_timeouts(&self->session.reader);
    execute_word(self, word, mode, outputs);
}

/* For a replay of `trace` that has given `outputs`. Probes for a late greeting if there is evidence of one,
 * and then repeats the replay. */
static void rule_out_late_greeting(gs_replayer *self, const gs_word_trace *trace,
                                   const gs_first_response *original, gs_word *outputs) {
    gs_greeting_tracker *greetings = &self->session.reader.greetings;
    bool have_outputs_changed = !gs_word_is_equal(outputs, &trace->outputs);
    while (!is_stopped(self) && !gs_session_has_ended(&self->session) &&
           gs_greeting_tracker_plan_probe(greetings, original, have_outputs_changed)) {
        execute_word(self, &(gs_word){}, GS_WAIT_EXTENDED, outputs);
        execute_word(self, &trace->inputs, GS_WAIT_EXTENDED, outputs);
    }
    /* A probe can miss a greeting that only some connections have. */
    while (!is_stopped(self) && !gs_session_has_ended(&self->session) &&
           gs_greeting_tracker_plan_longer_wait(greetings))
        execute_word(self, &trace->inputs, GS_WAIT_EXTENDED, outputs);
}

uint32_t gs_replayer_get_failure(const gs_replayer *self) {
    return self->session.is_open && self->session.end == GS_END_FAILURE ? self->session.finding_index
                                                                        : GS_ABSENT;
}

uint32_t gs_replayer_reproduce_failure(gs_replayer *self, const gs_word *word, gs_word *outputs,
                                       size_t *failed_length) {
    gs_crash_tracker *crashes = &self->session.crashes;
    for (unsigned replay_count = 0, run_count = 1;; replay_count++) {
        uint32_t index = gs_replayer_get_failure(self);
        gs_word failed_word = {.at = word->at, .count = outputs->count};
        if (run_count >= gs_crash_tracker_get_required_run_count(crashes, index, gs_last(failed_word)) ||
            replay_count == MAX_REPLAY_COUNT) {
            gs_crash_tracker_confirm_word(crashes, index, &failed_word);
            return GS_ABSENT;
        }
        run_word(self, word, GS_WAIT_EXTENDED, outputs);
        uint32_t new_index = is_stopped(self) ? GS_ABSENT : gs_replayer_get_failure(self);
        if (new_index == GS_ABSENT) {
            crashes->histories.at[index].is_intermittent |= !is_stopped(self);
            *failed_length = failed_word.count;
            return index;
        }
        bool is_repeated = new_index == index && outputs->count == failed_word.count;
        run_count = is_repeated ? run_count + 1 : 1;
        if (new_index != index)
            gs_crash_tracker_suggest_word(crashes, index, &failed_word);
        crashes->histories.at[index].is_delayed |= !is_repeated;
    }
}

void gs_replayer_correct_outputs(gs_replayer *self, gs_word_trace *trace, const gs_word *outputs) {
    if (is_stopped(self))
        return;
    for (size_t i = 0; i < MIN(trace->returned_count, outputs->count); i++) {
        if (outputs->at[i] != trace->outputs.at[i]) {
            gs_target_report_inconsistency(self->session.target, trace->inputs.at, i + 1);
            return;
        }
    }
    gs_word_assign(&trace->outputs, outputs->at, outputs->count);
    trace->inputs.count = outputs->count;
}

void gs_replayer_replay_trace(gs_replayer *self, gs_word_trace *trace, gs_wait_mode mode) {
    gs_word outputs = {};
    gs_first_response original = self->session.reader.greetings.first_response;
    bool was_buffered = self->session.end == GS_END_BUFFERED;
    run_word(self, &trace->inputs, mode, &outputs);
    if (mode == GS_WAIT_EXTENDED && !was_buffered)
        rule_out_late_greeting(self, trace, &original, &outputs);
    gs_word failed_word = {.at = trace->inputs.at};
    uint32_t finding_index =
        gs_replayer_get_failure(self) != GS_ABSENT && outputs.count
            ? gs_replayer_reproduce_failure(self, &trace->inputs, &outputs, &failed_word.count)
            : GS_ABSENT;
    if (finding_index != GS_ABSENT)
        gs_crash_tracker_suggest_word(&self->session.crashes, finding_index, &failed_word);
    gs_replayer_correct_outputs(self, trace, &outputs);
    gs_word_free(&outputs);
}
