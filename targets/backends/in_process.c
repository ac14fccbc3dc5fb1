/* The back end for a built target whose snapshots are sound. */
#include "targets/backends/built_target.h"
#include "targets/build/manifest.h"

#include <assert.h>

enum { COMPARISON_STEP_WORK_UNITS = 4 }; /* cost of one step in the comparison build */

typedef struct feedback_record {
    int32_t values[GS_HOST_MAX_VALUES];
    uint32_t value_count;
    uint64_t store_path_hash;
} feedback_record;

typedef struct in_process_backend {
    gs_backend base;
    gs_host *host;
    GS_VECTOR(feedback_record) step_feedback; /* one for each step of the last run */
    feedback_record current_feedback;

    char *comparison_object_path;
    gs_host_options options;
    gs_host *comparison_host;            /* loaded on first use */
    GS_VECTOR(char) comparison_snapshot; /* after the prefix; empty if the prefix ended the run */
    gs_comparison comparisons[GS_HOST_MAX_COMPARISONS];
} in_process_backend;

static gs_host *get_host(gs_backend *backend) {
    return ((in_process_backend *)backend)->host;
}

static bool is_cancelled(const void *target) {
    return gs_is_cancelled(((const gs_target *)target)->monitor.cancellation);
}

/* Returns false if the target is stopped. */
static bool poll_after_step(gs_target *target, const gs_host *host) {
    if (!host->tick_count)
        return true;
    target->work_units += gs_host_get_delay_work_units(host);
    return gs_target_poll(target);
}

static bool check_state_size(gs_backend *backend) {
    if (gs_host_can_save_snapshot(get_host(backend)))
        return true;
    gs_target_require_fresh_process(backend->target, "the target's heap or data is too large for a snapshot");
    return false;
}

static void reset_backend(gs_backend *backend) {
    gs_host_reset(get_host(backend));
    backend->target->reset_count++;
}

/* A declared input has no payload here, so that the host passes the one from gs_inputs. */
static gs_message get_message(const gs_target *target, gs_symbol input) {
    return input < target->alphabet->declared_count ? (gs_message){.declared_input = input}
                                                    : *gs_alphabet_get_message(target->alphabet, input);
}

/* A replayed word has ended at a step that returned before. */
static void report_failed_replay(gs_target *target, const gs_step_result *result, const gs_symbol *inputs,
                                 size_t length) {
    gs_word word = {};
    gs_word_assign(&word, inputs, length);
    gs_target_record_finding(target, result, &word);
    gs_target_report_inconsistency(target, inputs, length);
    gs_word_free(&word);
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    in_process_backend *self = (in_process_backend *)backend;
    gs_target *target = backend->target;
    gs_host *host = self->host;
    host->use_full_timeout = target->use_full_timeout || !outputs;
    size_t executed_count = 0;
    for (bool should_stop = false; executed_count < count && !should_stop; executed_count++) {
        gs_message message = get_message(target, inputs[executed_count]);
        bool is_ok = gs_host_step(host, message.declared_input, message.data, message.size);
        if (!is_ok && host->is_abandoned) {
            gs_target_poll(target);
            assert(gs_target_is_stopped(target));
            break;
        }
        gs_symbol output = gs_built_target_intern_output(target, host->output, host->output_size);
        if (!is_ok) {
            gs_step_result result = {.status = host->status,
                                     .output = output,
                                     .location = host->fault_address,
                                     .report = host->report};
            output = gs_target_end_execution(target, result);
            if (!outputs)
                report_failed_replay(target, &result, inputs, executed_count + 1);
        }
        if (outputs)
            outputs[executed_count] = output;
        if (outputs && target->is_recording_feedback) {
            gs_reserve(self->step_feedback, executed_count + 1);
            feedback_record *feedback = &self->step_feedback.at[executed_count];
            feedback->value_count = gs_host_get_feedback(host, feedback->values, &feedback->store_path_hash);
        }
        should_stop = !poll_after_step(target, host) || gs_should_stop_run(output, expected, executed_count);
    }
    target->step_count += executed_count;
    return executed_count;
}

static size_t get_snapshot_size(gs_backend *backend) {
    return check_state_size(backend) ? gs_host_get_snapshot_size(get_host(backend)) : 0;
}

static void save_snapshot(gs_backend *backend, void *snapshot) {
    if (check_state_size(backend))
        gs_host_save_snapshot(get_host(backend), snapshot);
}

static void restore_snapshot(gs_backend *backend, const void *snapshot) {
    gs_host_restore_snapshot(get_host(backend), snapshot);
    backend->target->reset_count++;
}

static gs_step_feedback get_feedback(gs_backend *backend, size_t step_index) {
    in_process_backend *self = (in_process_backend *)backend;
    if (step_index == GS_FEEDBACK_CURRENT_STATE)
        self->current_feedback.value_count = gs_host_get_feedback(self->host, self->current_feedback.values,
                                                                  &self->current_feedback.store_path_hash);
    const feedback_record *feedback = step_index == GS_FEEDBACK_CURRENT_STATE
                                          ? &self->current_feedback
                                          : &self->step_feedback.at[step_index];
    return (gs_step_feedback){feedback->store_path_hash, feedback->values, feedback->value_count};
}

/* Returns NULL on failure, after which the target is stopped. */
static gs_host *open_host(in_process_backend *self, const char *object_path) {
    gs_fault fault = {};
    gs_host *host = gs_host_open(object_path, &self->options, &fault);
    if (!host && gs_target_poll(self->base.target))
        gs_built_target_set_error(self->base.target, fault.text);
    return host;
}

static void run_comparison_prefix(in_process_backend *self, const gs_word *word) {
    gs_target *target = self->base.target;
    if (!self->comparison_host)
        self->comparison_host = open_host(self, self->comparison_object_path);
    bool is_ok = self->comparison_host && self->comparison_host->reset_mode == GS_RESET_BY_SNAPSHOT &&
                 gs_host_reset(self->comparison_host);
    for (size_t i = 0; is_ok && i < word->count; i++) {
        gs_message message = get_message(target, word->at[i]);
        is_ok = gs_host_step(self->comparison_host, message.declared_input, message.data, message.size);
        is_ok &= poll_after_step(target, self->comparison_host);
    }
    is_ok = is_ok && gs_host_can_save_snapshot(self->comparison_host);
    target->reset_count++;
    target->step_count += word->count;
    target->work_units += COMPARISON_STEP_WORK_UNITS * word->count;
    gs_resize(self->comparison_snapshot, is_ok ? gs_host_get_snapshot_size(self->comparison_host) : 0);
    if (is_ok)
        gs_host_save_snapshot(self->comparison_host, self->comparison_snapshot.at);
}

static const gs_comparison *trace_comparisons(gs_backend *backend, const gs_word *word, gs_symbol input,
                                              size_t *count) {
    in_process_backend *self = (in_process_backend *)backend;
    gs_target *target = backend->target;
    if (word && !gs_target_is_stopped(target))
        run_comparison_prefix(self, word);
    *count = 0;
    if (self->comparison_snapshot.count && !gs_target_is_stopped(target)) {
        gs_message message = get_message(target, input);
        gs_host_restore_snapshot(self->comparison_host, self->comparison_snapshot.at);
        *count = gs_host_trace_comparisons(self->comparison_host, self->host, message.declared_input,
                                           message.data, message.size, self->comparisons);
        poll_after_step(target, self->comparison_host);
        target->reset_count++;
        target->step_count++;
        target->work_units += COMPARISON_STEP_WORK_UNITS;
    }
    return self->comparisons;
}

static uint8_t *get_coverage(gs_backend *backend, size_t *size) {
    *size = get_host(backend)->counter_count;
    return get_host(backend)->counters;
}

static void destroy_backend(gs_backend *backend) {
    in_process_backend *self = (in_process_backend *)backend;
    gs_host_close(self->comparison_host);
    gs_host_close(self->host);
    g_free(self->comparison_object_path);
    gs_release(self->comparison_snapshot);
    gs_release(self->step_feedback);
    g_free(self);
}

bool gs_push_in_process_backend(gs_target *target, const char *object_path) {
    static const gs_backend_ops ops = {
        .reset = reset_backend,
        .run = run_inputs,
        .destroy = destroy_backend,
        .get_snapshot_size = get_snapshot_size,
        .save_snapshot = save_snapshot,
        .restore_snapshot = restore_snapshot,
        .get_feedback = get_feedback,
        .trace_comparisons = trace_comparisons,
        .get_coverage = get_coverage,
    };
    in_process_backend *self = g_new0(in_process_backend, 1);
    g_autofree char *directory = g_path_get_dirname(object_path);
    self->comparison_object_path = g_build_filename(directory, GS_COMPARISON_OBJECT, nullptr);
    self->base.target = target;
    self->options = (gs_host_options){.use_signal_handlers = true,
                                      .timeout_s = target->timeout_s,
                                      .use_dirty_page_tracking = true,
                                      .is_cancelled = is_cancelled,
                                      .cancellation_context = target};
    self->host = open_host(self, object_path);
    if (self->host && self->host->reset_mode != GS_RESET_BY_SNAPSHOT) {
        destroy_backend(&self->base);
        return false;
    }
    gs_target_push_backend(target, &self->base, &ops);
    return true;
}
