/* Builds a harness, or an unmodified RERS problem, into the directory that manifest.h describes. */
#ifndef GS_TARGETS_BUILD_BUILD_H
#define GS_TARGETS_BUILD_BUILD_H

#include "base/libc/fault.h"
#include "targets/build/file_kind.h"

typedef struct gs_build_options {
    char *const *sources;
    size_t source_count;
    char *const *flags; /* for the compiler and the linker */
    size_t flag_count;
    bool use_sanitizers;
    bool use_fork_reset; /* reset by fork, even if the target supports another mode */
} gs_build_options;

/* directory must be new, empty or a previous build. A failed build leaves it unchanged. */
bool gs_build_target_directory(const gs_build_options *options, const char *directory, gs_fault *fault);
/* Returns the build directory of source in the user's cache, and builds it if it is missing or stale. Free
 * the result with g_free. */
char *gs_build_get_cached_directory(const char *source, gs_fault *fault);

#endif
