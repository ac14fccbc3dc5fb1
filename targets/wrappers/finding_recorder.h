/* The innermost wrapper. Other wrappers run words that their caller never sees, to vote, to prefetch or to
 * audit. This one records the findings of all of them. */
#ifndef GS_TARGETS_WRAPPERS_FINDING_RECORDER_H
#define GS_TARGETS_WRAPPERS_FINDING_RECORDER_H

#include "targets/target.h"

/* Call it before pushing any other wrapper. Does nothing if the target has a wrapper already. */
void gs_target_push_finding_recorder(gs_target *target);
/* Returns the back end that runs words on the system itself, past caches, votes and workers. */
gs_backend *gs_target_get_system_backend(gs_target *target);

#endif
