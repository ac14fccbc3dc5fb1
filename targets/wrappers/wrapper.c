#include "targets/wrappers/wrapper.h"

static gs_step_feedback get_feedback(gs_backend *backend, size_t step_index) {
    return backend->inner->ops->get_feedback(backend->inner, step_index);
}

static uint8_t *get_coverage(gs_backend *backend, size_t *size) {
    return backend->inner->ops->get_coverage(backend->inner, size);
}

static void prefetch_words(gs_backend *backend, const gs_word *words, size_t word_count) {
    backend->inner->ops->prefetch(backend->inner, words, word_count);
}

void gs_insert_wrapper(gs_backend **slot, gs_backend *wrapper, gs_backend_ops *ops) {
    gs_backend *inner = *slot;
    ops->get_feedback = inner->ops->get_feedback ? get_feedback : nullptr;
    ops->get_coverage = inner->ops->get_coverage ? get_coverage : nullptr;
    if (!inner->ops->prefetch)
        ops->prefetch = nullptr;
    else if (!ops->prefetch)
        ops->prefetch = prefetch_words;
    *wrapper = (gs_backend){ops, inner->target, inner};
    *slot = wrapper;
}

gs_backend *gs_target_find_backend(const gs_target *target, typeof((gs_backend_ops){}.run) run) {
    gs_backend *backend = target->backend;
    while (backend && backend->ops->run != run)
        backend = backend->inner;
    return backend;
}
