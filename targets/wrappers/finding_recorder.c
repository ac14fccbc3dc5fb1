#include "targets/wrappers/finding_recorder.h"

typedef struct finding_recorder {
    gs_backend base;
    gs_backend_ops ops;
    gs_word word; /* since the reset */
} finding_recorder;

static void reset_backend(gs_backend *backend) {
    ((finding_recorder *)backend)->word.count = 0;
    backend->inner->ops->reset(backend->inner);
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    finding_recorder *self = (finding_recorder *)backend;
    gs_target *target = backend->target;
    target->last_step.status = GS_STEP_OK;
    size_t executed_count = backend->inner->ops->run(backend->inner, inputs, count, expected, outputs);
    gs_word_append(&self->word, inputs, executed_count);
    if (executed_count && target->last_step.status != GS_STEP_OK)
        gs_target_record_finding(target, &target->last_step, &self->word);
    return executed_count;
}

static gs_step_feedback get_feedback(gs_backend *backend, size_t step_index) {
    return backend->inner->ops->get_feedback(backend->inner, step_index);
}

static uint8_t *get_coverage(gs_backend *backend, size_t *size) {
    return backend->inner->ops->get_coverage(backend->inner, size);
}

static void destroy_backend(gs_backend *backend) {
    gs_word_free(&((finding_recorder *)backend)->word);
    g_free(backend);
}

void gs_target_push_finding_recorder(gs_target *target) {
    if (target->backend->inner)
        return;
    const gs_backend_ops *inner_ops = target->backend->ops;
    finding_recorder *self = g_new0(finding_recorder, 1);
    self->ops = (gs_backend_ops){.reset = reset_backend,
                                 .run = run_inputs,
                                 .destroy = destroy_backend,
                                 .get_feedback = inner_ops->get_feedback ? get_feedback : nullptr,
                                 .get_coverage = inner_ops->get_coverage ? get_coverage : nullptr};
    gs_target_push_backend(target, &self->base, &self->ops);
}

gs_backend *gs_target_get_system_backend(gs_target *target) {
    gs_backend *backend = target->backend;
    while (backend->inner && backend->inner->inner)
        backend = backend->inner;
    return backend;
}
