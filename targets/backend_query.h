/* A membership query on one back end, bypassing the wrappers around it. */
#ifndef GS_TARGETS_BACKEND_QUERY_H
#define GS_TARGETS_BACKEND_QUERY_H

#include "targets/target.h"

/* Resets `backend` and runs `word`. Returns the number of outputs, or 0 if the target is stopped. */
static inline size_t gs_backend_run_query(gs_backend *backend, const gs_symbol *word, size_t length,
                                          gs_symbol *outputs) {
    backend->ops->reset(backend);
    size_t executed_count = gs_target_is_stopped(backend->target)
                                ? 0
                                : backend->ops->run(backend, word, length, nullptr, outputs);
    return gs_target_is_stopped(backend->target) ? 0 : executed_count;
}

#endif
