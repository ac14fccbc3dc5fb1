/* The user's part of a link command, in which each library from `greystate cc` has a substitute. */
#ifndef GS_TARGETS_BUILD_LINK_INPUTS_H
#define GS_TARGETS_BUILD_LINK_INPUTS_H

#include "model/names.h"
#include "targets/build/library.h"

/* Parses the prebuilt files and the flags of sources, which must outlive the result. */
gs_link_inputs *gs_link_inputs_create(const gs_build_sources *sources);
void gs_link_inputs_destroy(gs_link_inputs *inputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_link_inputs, gs_link_inputs_destroy)

/* Opens the libraries that the arguments name. `trace` has the lines of a link with the same arguments. */
bool gs_link_inputs_open_libraries(gs_link_inputs *inputs, char *const *trace, gs_fault *fault);
/* Returns the gs_library entries that have a substitute. Release the array with g_ptr_array_unref. */
GPtrArray *gs_link_inputs_list_substituted(const gs_link_inputs *inputs);
/* From now on, links every shared library dynamically. Returns false if that changes nothing. */
bool gs_link_inputs_keep_shared_libraries(gs_link_inputs *inputs);

/* GS_RESET_BY_SNAPSHOT omits the shared libraries, and the flags that do not select code. */
void gs_link_inputs_append_arguments(const gs_link_inputs *inputs, GPtrArray *command,
                                     gs_build_variant variant, gs_reset_mode reset_mode);
/* Sets is_linked of the members in `trace`, the lines of a link of the fast variant. Adds the names of the
 * objects and archives in that link that have no instrumentation to `uninstrumented_objects`. */
void gs_link_inputs_read_trace(gs_link_inputs *inputs, char *const *trace, gs_names *uninstrumented_objects);

#endif
