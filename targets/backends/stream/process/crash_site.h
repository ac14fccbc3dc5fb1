/* The code location at which a traced thread received a fault signal. */
#ifndef GS_TARGETS_BACKENDS_STREAM_PROCESS_CRASH_SITE_H
#define GS_TARGETS_BACKENDS_STREAM_PROCESS_CRASH_SITE_H

#include "base/map.h"

#include <sys/types.h>

typedef struct gs_crash_site {
    uint64_t location;           /* independent of load addresses; 0 if unknown */
    const char *source_location; /* an interned string; may be NULL */
} gs_crash_site;

/* Returns the innermost frame of thread_id outside the C, C++ and sanitizer runtimes. The calling thread must
 * be its tracer, and it must be in a ptrace-stop. `name_cache` keeps source locations between calls. */
gs_crash_site gs_find_crash_site(pid_t process_id, pid_t thread_id, gs_map *name_cache);

/* Returns true if a stack frame belongs to a runtime library, which detects errors for its callers. `path` is
 * that of the frame's module or source file. Either argument may be NULL. */
bool gs_is_runtime_frame(const char *function, const char *path);

#endif
