/* Plumbing for the wrappers that are inserted below the cache. */
#ifndef GS_TARGETS_WRAPPERS_WRAPPER_H
#define GS_TARGETS_WRAPPERS_WRAPPER_H

#include "targets/target.h"

/* Puts `wrapper` into `slot`, around the back end that is there. Completes `ops`, which must outlive the
 * wrapper: feedback, coverage and prefetching are forwarded if the inner back end has them. */
void gs_insert_wrapper(gs_backend **slot, gs_backend *wrapper, gs_backend_ops *ops);
/* Returns the outermost back end with this `run` operation, or NULL. */
gs_backend *gs_target_find_backend(const gs_target *target, typeof((gs_backend_ops){}.run) run);

#endif
