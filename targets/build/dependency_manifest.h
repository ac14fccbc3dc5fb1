/* Records the files that a build read, to validate a cached build and to detect a changed target. */
#ifndef GS_TARGETS_BUILD_DEPENDENCY_MANIFEST_H
#define GS_TARGETS_BUILD_DEPENDENCY_MANIFEST_H

#include "targets/build/compile.h"
#include "targets/build/manifest.h"

#define GS_DEPENDENCY_MANIFEST_FILE "sources.stamp"
#define GS_DEPENDENCY_RULE_FILE "sources.d" /* the same files as a rule for Make or Ninja */

/* Writes both files to scratch_directory, from the dependency files of the compiler and the linker, and sets
 * the identity hashes of manifest. output_directory is the absolute path at which the build is installed. */
bool gs_dependency_manifest_write(const gs_build_sources *sources, const char *output_directory,
                                  gs_manifest *manifest, gs_fault *fault);
/* Returns true if every dependency of the build in directory has its recorded size and mtime. */
bool gs_dependency_manifest_is_current(const char *directory);
/* Returns the sources of the build in directory as shell arguments. Free the result with g_free. */
char *gs_dependency_manifest_format_sources(const char *directory);

#endif
