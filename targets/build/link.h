/* Links the shared objects of the build variants. */
#ifndef GS_TARGETS_BUILD_LINK_H
#define GS_TARGETS_BUILD_LINK_H

#include "targets/build/compile.h"

/* Returns the file name of the variant's shared object. */
const char *gs_variant_get_object_name(gs_build_variant variant);

/* Links the variant's shared object. GS_RESET_BY_SNAPSHOT links none of the user's shared libraries, and
 * allows undefined symbols. */
bool gs_link_variant(const gs_build_sources *sources, gs_build_variant variant, gs_reset_mode reset_mode,
                     gs_fault *fault);
/* The same for the fast variant, but without the C++ library, and with undefined symbols in any mode. */
bool gs_link_for_inspection(const gs_build_sources *sources, gs_reset_mode reset_mode, gs_fault *fault);
/* Returns the files and archive members of the fast variant's latest link, as the linker lists them. Free the
 * result with g_strfreev. */
char **gs_read_link_trace(const gs_build_sources *sources, gs_fault *fault);
bool gs_link_sanitized_runner(const gs_build_sources *sources, gs_fault *fault);

#endif
