/* Finds every reason why a target may have state outside its own variables and heap. */
#ifndef GS_TARGETS_BUILD_SNAPSHOT_CHECK_H
#define GS_TARGETS_BUILD_SNAPSHOT_CHECK_H

#include "model/names.h"
#include "targets/build/compile.h"

/* Checks the result of gs_link_for_inspection under GS_RESET_BY_SNAPSHOT. `modules` has the gs_ir_module of
 * all its code except for `prebuilt_objects`. Appends a clause for each obstacle to reasons, which frees
 * them. If reasons is then empty, the fast variant has been linked for snapshots. */
bool gs_find_snapshot_obstacles(const gs_build_sources *sources, const GPtrArray *modules,
                                const gs_names *prebuilt_objects, GPtrArray *reasons, gs_fault *fault);
/* Returns the distinct reasons as part of a sentence, in valid UTF-8. Free it with g_free. */
char *gs_join_snapshot_obstacles(const GPtrArray *reasons);

#endif
