/* The back end of --exec and --connect. */
#ifndef GS_TARGETS_BACKENDS_STREAM_STREAM_BACKEND_H
#define GS_TARGETS_BACKENDS_STREAM_STREAM_BACKEND_H

#include "targets/spec.h"

/* Returns a black-box target without a cache. The program or server has been started and reached once, unless
 * the server is shared.
 *
 * An instance with spec->is_server_shared cannot observe the server, and disconnects after each run. If the
 * server is unavailable, it gives up on the word with GS_STOP_INCONSISTENT, which the caller may clear. */
gs_target *gs_stream_target_open(const gs_target_spec *spec, gs_fault *fault);

/* The following accept any target, and do nothing unless they apply to it. */

#endif
