#include "targets/wrappers/input_filter.h"

#include "targets/wrappers/finding_recorder.h"
#include "targets/wrappers/wrapper.h"

#include <assert.h>

/* A snapshot starts with the machine's state, padded so that the system's snapshot stays aligned. */
typedef uint64_t snapshot_header;

typedef struct input_filter {
    gs_backend base;
    gs_backend_ops ops;
    gs_mealy *machine;
    gs_state state;
    /* The last word of trace_comparisons, which is pending until the inner back end has got it. */
    gs_word traced_word;
    gs_state traced_state;
    bool is_traced_word_pending;
} input_filter;

static bool is_specified(const gs_mealy *machine, gs_state state, gs_symbol input) {
    return input < machine->input_count && gs_mealy_has_edge(machine, state, input);
}

static void reset_backend(gs_backend *backend) {
    ((input_filter *)backend)->state = 0;
    backend->inner->ops->reset(backend->inner);
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    input_filter *self = (input_filter *)backend;
    size_t specified_count = 0;
    for (gs_state state = self->state;
         specified_count < count && is_specified(self->machine, state, inputs[specified_count]);
         specified_count++)
        state = gs_mealy_get_edge(self->machine, state, inputs[specified_count]).to;
    size_t executed_count =
        specified_count ? backend->inner->ops->run(backend->inner, inputs, specified_count, expected, outputs)
                        : 0;
    self->state = gs_mealy_run_word(self->machine, self->state, inputs, executed_count, nullptr);
    if (executed_count == count || gs_target_is_stopped(backend->target))
        return executed_count;
    assert(outputs); /* otherwise the word is known not to be terminal */
    if (executed_count < specified_count ||
        (executed_count && gs_should_stop_run(outputs[executed_count - 1], expected, executed_count - 1)))
        return executed_count;
    outputs[executed_count] = GS_HALTED | GS_TERMINAL_FLAG;
    return executed_count + 1;
}

static size_t get_snapshot_size(gs_backend *backend) {
    return sizeof(snapshot_header) + backend->inner->ops->get_snapshot_size(backend->inner);
}

static void save_snapshot(gs_backend *backend, void *snapshot) {
    snapshot_header *header = snapshot;
    *header = ((input_filter *)backend)->state;
    backend->inner->ops->save_snapshot(backend->inner, header + 1);
}

static void restore_snapshot(gs_backend *backend, const void *snapshot) {
    const snapshot_header *header = snapshot;
    ((input_filter *)backend)->state = (gs_state)*header;
    backend->inner->ops->restore_snapshot(backend->inner, header + 1);
}

static const gs_comparison *trace_comparisons(gs_backend *backend, const gs_word *word, gs_symbol input,
                                              size_t *count) {
    input_filter *self = (input_filter *)backend;
    if (word) {
        gs_word_assign(&self->traced_word, word->at, word->count);
        self->traced_state = gs_mealy_run_word(self->machine, 0, word->at, word->count, nullptr);
        self->is_traced_word_pending = true;
    }
    *count = 0;
    if (!is_specified(self->machine, self->traced_state, input))
        return nullptr;
    const gs_word *pending_word = self->is_traced_word_pending ? &self->traced_word : nullptr;
    self->is_traced_word_pending = false;
    return backend->inner->ops->trace_comparisons(backend->inner, pending_word, input, count);
}

static void destroy_backend(gs_backend *backend) {
    gs_mealy_destroy(((input_filter *)backend)->machine);
    gs_word_free(&((input_filter *)backend)->traced_word);
    g_free(backend);
}

void gs_target_push_input_filter(gs_target *target, gs_mealy *machine) {
    assert(machine->input_names == target->alphabet->names && !target->backend->inner);
    input_filter *self = g_new(input_filter, 1);
    *self = (input_filter){.ops = {.reset = reset_backend, .run = run_inputs, .destroy = destroy_backend},
                           .machine = machine};
    if (target->capabilities.can_restore) {
        self->ops.get_snapshot_size = get_snapshot_size;
        self->ops.save_snapshot = save_snapshot;
        self->ops.restore_snapshot = restore_snapshot;
        self->ops.trace_comparisons = target->backend->ops->trace_comparisons ? trace_comparisons : nullptr;
    } else {
        gs_target_push_finding_recorder(target); /* which must be the innermost wrapper */
    }
    gs_insert_wrapper(&target->backend, &self->base, &self->ops);
}
