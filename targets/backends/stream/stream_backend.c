/* Runs words in sessions, and replays a word whenever one of its outputs is in doubt:
 *
 * - After a wrongly inferred end of a response, the remaining bytes are attributed to a later input, which
 *   then has an output that it never had before, or they are unread at the disconnect.
 * - A late greeting is attributed to an input in the same way.
 * - A failure may be intermittent, or belong to an earlier step or to the previous word.
 * - A connection may be closed because the server restarts.
 *
 * A replay has extended timeouts. It corrects the outputs, and the boundaries and timeouts that caused the
 * error. If it contradicts an output that the caller has already received, that is an inconsistency. */
#include "targets/backends/stream/stream_backend.h"

#include "model/access.h"
#include "targets/backends/stream/replayer.h"
#include "targets/input_list.h"

#include <assert.h>

typedef struct stream_backend {
    gs_backend base;
    gs_replayer replayer;
    gs_word_trace current, previous;
    gs_step_result terminal_step; /* if the last output of `current` is terminal */
    gs_map confirmed_outputs;     /* pairs of declared input and output that depend on no inferred end */
    uint64_t verified_model_key;  /* of its id and revision; or 0 */
} stream_backend;

static bool is_stopped(const stream_backend *self) {
    return gs_target_is_stopped(self->base.target);
}

/* Transient symbols do not outlive their word. */
static bool can_replay_later(const gs_word_trace *trace) {
    return trace->inputs.count && gs_word_is_in_range(&trace->inputs, GS_TRANSIENT_FLAG);
}

/* Replays a finished word, including its disconnect. Returns the index of the finding that this gives, or
 * GS_ABSENT. */
static uint32_t replay_finished_trace(stream_backend *self, gs_word_trace *trace) {
    gs_session *session = &self->replayer.session;
    gs_replayer_replay_trace(&self->replayer, trace, GS_WAIT_EXTENDED);
    uint32_t step_finding_index = gs_replayer_get_failure(&self->replayer);
    session->reader.mode = GS_WAIT_EXTENDED;
    gs_replayer_close_session(&self->replayer);
    session->reader.mode = GS_WAIT_SHORT;
    return step_finding_index != GS_ABSENT ? step_finding_index : session->finding_index;
}

/* Returns true the first time that it is called for a finding. */
static bool begin_investigation(stream_backend *self, uint32_t finding_index) {
    gs_crash_history *history = &self->replayer.session.crashes.histories.at[finding_index];
    bool is_first = !history->is_investigated && !is_stopped(self);
    history->is_investigated = true;
    return is_first;
}

/* The failure of a step may be intermittent, or be delayed from an earlier step or from the previous word. */
static void attribute_step_failure(stream_backend *self) {
    gs_word_trace *trace = &self->current;
    gs_word outputs = {};
    gs_word failed_word = {};
    gs_word_assign(&outputs, trace->outputs.at, trace->outputs.count);
    gs_word_assign(&failed_word, trace->inputs.at, trace->inputs.count);
    uint32_t finding_index =
        gs_replayer_reproduce_failure(&self->replayer, &trace->inputs, &outputs, &failed_word.count);
    gs_replayer_correct_outputs(&self->replayer, trace, &outputs);
    self->replayer.is_synchronized = true;
    bool should_investigate =
        finding_index != GS_ABSENT && self->previous.has_inferred_end && can_replay_later(&self->previous) &&
        !(gs_last(trace->outputs) & GS_TERMINAL_FLAG) && begin_investigation(self, finding_index);
    if (finding_index != GS_ABSENT &&
        !(should_investigate && replay_finished_trace(self, &self->previous) == finding_index))
        gs_crash_tracker_suggest_word(&self->replayer.session.crashes, finding_index, &failed_word);
    gs_word_free(&outputs);
    gs_word_free(&failed_word);
}

/* Ends the session, and checks what the system does after the last step. */
static void finish_session(stream_backend *self) {
    gs_session *session = &self->replayer.session;
    gs_word_trace *trace = &self->current;
    if (!self->replayer.is_synchronized) {
        gs_replayer_close_session(&self->replayer);
        return;
    }
    self->replayer.is_synchronized = false;
    bool can_replay =
        (trace->has_inferred_end = gs_session_has_inferred_end(session)) && can_replay_later(trace);
    uint32_t finding_index = gs_session_close(session);
    bool has_finding = finding_index != GS_ABSENT;
    bool should_replay =
        can_replay && (has_finding ? begin_investigation(self, finding_index) : session->has_unread_data);
    if (should_replay)
        replay_finished_trace(self, trace);
    if (has_finding)
        gs_crash_tracker_suggest_word(&session->crashes, finding_index,
                                      should_replay ? &trace->inputs : &session->word);
}

static void synchronize_session(stream_backend *self) {
    gs_replayer_replay_trace(&self->replayer, &self->current, GS_WAIT_SHORT);
    self->replayer.is_synchronized = !is_stopped(self);
}

static uint64_t get_last_output_key(const stream_backend *self) {
    const gs_word_trace *trace = &self->current;
    const gs_message *message = gs_alphabet_get_message(self->base.target->alphabet, gs_last(trace->inputs));
    return gs_pack_pair(message->declared_input, gs_last(trace->outputs));
}

static size_t get_earlier_response_size(const gs_session *session) {
    return session->reader.word_timing.received_size - session->channel->response->len;
}

static bool is_first_response_late(const stream_backend *self) {
    const gs_greeting_tracker *greetings = &self->replayer.session.reader.greetings;
    return greetings->is_end_inferred &&
           gs_greeting_tracker_is_response_late(greetings, &greetings->first_response);
}

/* Replays the current word, whose last output is new. That output stands unless the replay shows that it was
 * misread: the first execution may have changed the system, as one that creates a file does, and the repair
 * must see the contradiction to diagnose that. */
static void confirm_last_output(stream_backend *self) {
    const gs_target *target = self->base.target;
    gs_word_trace *trace = &self->current;
    size_t length = trace->outputs.count;
    gs_symbol output = gs_last(trace->outputs);
    size_t earlier_size = get_earlier_response_size(&self->replayer.session);
    bool was_late = is_first_response_late(self);
    gs_replayer_replay_trace(&self->replayer, trace, GS_WAIT_EXTENDED);
    /* Late data that only the replay has waited for may still belong to an earlier response. */
    if (!is_stopped(self) && !gs_session_has_ended(&self->replayer.session) &&
        gs_last(trace->outputs) != output && self->replayer.session.reader.word_timing.max_delay_us)
        gs_replayer_replay_trace(&self->replayer, trace, GS_WAIT_EXTENDED);
    if (is_stopped(self) || trace->outputs.count != length ||
        (output | gs_last(trace->outputs)) & GS_TERMINAL_FLAG)
        return;
    bool was_truncated =
        output == GS_NONE || g_str_has_prefix(gs_target_output_name(target, gs_last(trace->outputs)),
                                              gs_target_output_name(target, output));
    bool was_shifted = was_late && !is_first_response_late(self);
    if (!was_truncated && !was_shifted && get_earlier_response_size(&self->replayer.session) <= earlier_size)
        gs_last(trace->outputs) = output;
}

/* Appends a step to the current word. expected_output is the caller's, or GS_ABSENT. Returns true if earlier
 * outputs may have changed. */
static bool execute_step(stream_backend *self, gs_symbol input, gs_symbol expected_output) {
    gs_session *session = &self->replayer.session;
    gs_word_trace *trace = &self->current;
    bool has_inferred_end = gs_session_has_inferred_end(session);
    gs_symbol output = gs_session_send_input(session, input);
    gs_push(trace->inputs, input);
    gs_push(trace->outputs, output);
    if (session->end == GS_END_FAILURE) {
        attribute_step_failure(self);
        return true;
    }
    bool was_interrupted = session->is_close_unconfirmed && output != expected_output && !is_stopped(self);
    if (was_interrupted)
        synchronize_session(self);
    has_inferred_end |= is_first_response_late(self);
    bool is_buffered = session->end == GS_END_BUFFERED;
    if (is_stopped(self) ||
        (!is_buffered && gs_map_get(&self->confirmed_outputs, get_last_output_key(self)) != GS_ABSENT))
        return was_interrupted;
    if (is_buffered)
        gs_replayer_replay_trace(&self->replayer, trace, GS_WAIT_EXTENDED);
    else if (has_inferred_end)
        confirm_last_output(self);
    self->replayer.is_synchronized = true;
    if (!is_stopped(self))
        gs_map_put(&self->confirmed_outputs, get_last_output_key(self), 1);
    return is_buffered || has_inferred_end || was_interrupted;
}

static void reset_backend(gs_backend *backend) {
    stream_backend *self = (stream_backend *)backend;
    if (self->replayer.is_synchronized && self->current.inputs.count == 0)
        return;
    finish_session(self);
    gs_word_trace recycled = self->previous;
    self->previous = self->current;
    self->current = (gs_word_trace){.inputs = recycled.inputs, .outputs = recycled.outputs};
    self->current.inputs.count = self->current.outputs.count = 0;
    self->replayer.is_synchronized = !self->replayer.session.channel->is_server_shared &&
                                     gs_replayer_open_session(&self->replayer, &self->current.inputs);
}

/* For a session whose last step was terminal. */
static gs_step_result get_terminal_step(const stream_backend *self) {
    const gs_session *session = &self->replayer.session;
    gs_symbol label = gs_last(self->current.outputs) & ~GS_TERMINAL_FLAG;
    return session->end == GS_END_FAILURE
               ? gs_crash_tracker_get_step_result(&session->crashes, session->finding_index)
               : (gs_step_result){.status = GS_STEP_TIMEOUT, .output = label};
}

/* Truncates the current word after the first step from `index` on that ends the run, if there is one. */
static bool truncate_at_stop(stream_backend *self, size_t index, const gs_symbol *expected) {
    gs_word_trace *trace = &self->current;
    for (; index < trace->outputs.count; index++) {
        if (gs_should_stop_run(trace->outputs.at[index], expected, index - trace->returned_count)) {
            self->replayer.is_synchronized &= index + 1 == trace->outputs.count;
            trace->inputs.count = trace->outputs.count = index + 1;
            return true;
        }
    }
    return false;
}

static bool is_terminated(const gs_word_trace *trace) {
    return trace->outputs.count && gs_last(trace->outputs) & GS_TERMINAL_FLAG;
}

/* Returns the number of steps whose outputs are valid. */
static size_t execute_steps(stream_backend *self, const gs_symbol *inputs, size_t count,
                            const gs_symbol *expected) {
    gs_word_trace *trace = &self->current;
    size_t start = trace->returned_count;
    size_t executed_count = 0;
    for (bool should_stop = false; executed_count < count && !should_stop;) {
        bool has_changed = !self->replayer.is_synchronized;
        if (has_changed)
            synchronize_session(self);
        else
            has_changed =
                execute_step(self, inputs[executed_count], expected ? expected[executed_count] : GS_ABSENT);
        if (is_stopped(self))
            break;
        should_stop = truncate_at_stop(self, has_changed ? start : start + executed_count, expected);
        executed_count = trace->outputs.count - start;
    }
    if (is_terminated(trace) && !is_stopped(self))
        self->terminal_step = get_terminal_step(self);
    return executed_count;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    stream_backend *self = (stream_backend *)backend;
    gs_word_trace *trace = &self->current;
    if (count == 0 || is_stopped(self))
        return 0;
    /* A word that the caller knows to be non-terminal may still terminate the system. */
    size_t executed_count = is_terminated(trace) ? 1 : execute_steps(self, inputs, count, expected);
    if (is_stopped(self)) {
        /* The steps before the abandoned one may have been under replay, too. */
        self->replayer.is_synchronized = false;
        return 0;
    }
    if (outputs)
        memcpy(outputs, trace->outputs.at + trace->outputs.count - executed_count,
               executed_count * sizeof *outputs);
    trace->returned_count = trace->outputs.count;
    if (is_terminated(trace))
        gs_target_end_execution(backend->target, self->terminal_step);
    if (self->replayer.session.channel->is_server_shared)
        finish_session(self);
    return executed_count;
}

/* The other assumptions are verified against a model, by gs_target_verify_assumptions. */
static void verify_last_word(gs_backend *backend) {
    stream_backend *self = (stream_backend *)backend;
    if (self->current.inputs.count)
        finish_session(self);
}

static void free_trace(gs_word_trace *trace) {
    gs_word_free(&trace->inputs);
    gs_word_free(&trace->outputs);
}

static void destroy_backend(gs_backend *backend) {
    stream_backend *self = (stream_backend *)backend;
    gs_session_free(&self->replayer.session);
    free_trace(&self->current);
    free_trace(&self->previous);
    gs_map_free(&self->confirmed_outputs);
    g_free(self);
}

/* Returns NULL if the target has another back end. */
static stream_backend *find_server_owner(gs_backend *backend) {
    stream_backend *self = (stream_backend *)backend;
    return self->replayer.session.channel->is_server && self->replayer.session.channel->child.path ? self
                                                                                                   : nullptr;
}

/* Disconnects, and restarts the server if necessary. */
static void begin_sharing(gs_backend *backend) {
    stream_backend *self = find_server_owner(backend);
    if (!self)
        return;
    finish_session(self);
    if (!self->replayer.session.channel->child.pid && gs_session_open(&self->replayer.session))
        gs_replayer_close_session(&self->replayer);
}

static bool end_sharing(gs_backend *backend) {
    stream_backend *self = find_server_owner(backend);
    if (!self)
        return true;
    bool is_valid = gs_session_check_server(&self->replayer.session);
    backend->target->assumptions |= is_valid ? GS_ASSUMES_RESPONSE_END : 0;
    return is_valid;
}

static void verify_transition(stream_backend *self, const gs_mealy *model, const gs_word *word) {
    gs_word_trace *trace = &self->current;
    gs_word_assign(&trace->inputs, word->at, word->count);
    trace->outputs.count = trace->returned_count = 0;
    gs_replayer_replay_trace(&self->replayer, trace, GS_WAIT_FULL);
    gs_state state = 0;
    for (size_t i = 0; i < trace->outputs.count && !is_stopped(self); i++) {
        gs_edge edge = gs_mealy_get_edge(model, state, word->at[i]);
        if (edge.output != (trace->outputs.at[i] & ~GS_TERMINAL_FLAG))
            gs_target_report_inconsistency(self->base.target, word->at, i + 1);
        state = edge.to;
    }
    trace->returned_count = trace->outputs.count;
    self->replayer.is_synchronized = !is_stopped(self);
    finish_session(self);
}

/* If an output rests on an inferred end of a response, runs every transition of `model` with full timeouts.
 */
static void verify_assumptions(gs_backend *backend, const gs_mealy *model) {
    stream_backend *self = (stream_backend *)backend;
    const gs_target *target = backend->target;
    verify_last_word(backend);
    uint64_t model_key = gs_hash_combine(gs_mix_bits(model->id + 1), model->revision);
    if (is_stopped(self) || !(target->assumptions & GS_ASSUMES_RESPONSE_END) ||
        model_key == self->verified_model_key)
        return;
    assert(model->output_names == target->outputs);
    finish_session(self);
    gs_access_tree access = {};
    gs_access_tree_build(&access, model);
    gs_word word = {};
    for (size_t i = 0; i < access.bfs_order.count; i++) {
        gs_state state = access.bfs_order.at[i];
        for (gs_symbol input = 0; input < model->input_count && !is_stopped(self); input++) {
            /* The transition follows a finding, or a partial model does not specify it. */
            if (gs_mealy_get_edge(model, state, input).output == GS_HALTED)
                continue;
            word.count = 0;
            gs_access_tree_append_sequence(&access, state, &word);
            gs_push(word, input);
            verify_transition(self, model, &word);
        }
    }
    self->verified_model_key = is_stopped(self) ? 0 : model_key;
    gs_word_free(&word);
    gs_access_tree_free(&access);
}

static const gs_backend_ops stream_ops = {.reset = reset_backend,
                                          .run = run_inputs,
                                          .destroy = destroy_backend,
                                          .verify_assumptions = verify_assumptions,
                                          .begin_sharing = begin_sharing,
                                          .end_sharing = end_sharing};

gs_target *gs_stream_target_open(const gs_target_spec *spec, gs_fault *fault) {
    gs_alphabet *alphabet = gs_input_list_load(spec->input_list, fault);
    if (!alphabet)
        return nullptr;
    g_autoptr(gs_target) target = gs_target_create(alphabet);
    target->capabilities = (gs_capabilities){.step_cost = GS_COST_EXTERNAL, .reset_cost = GS_COST_EXTERNAL};
    target->monitor = spec->monitor;
    stream_backend *self = g_new0(stream_backend, 1);
    gs_target_push_backend(target, &self->base, &stream_ops);
    if (!gs_session_init(&self->replayer.session, spec, target, fault))
        return nullptr;
    target->timeout_s = (double)self->replayer.session.channel->timeout_us / G_USEC_PER_SEC;
    reset_backend(&self->base);
    return gs_target_check_running(target, fault) ? g_steal_pointer(&target) : nullptr;
}
