/* Resolves the location of a finding in a built target to a function, a file and a line, through libdw. */
#ifndef GS_TARGETS_BUILD_SYMBOLIZER_H
#define GS_TARGETS_BUILD_SYMBOLIZER_H

#include "targets/host/objects.h"

#include <glib.h>
#include <stdint.h>

typedef struct gs_symbolizer gs_symbolizer;

/* Each object of target_directory is opened on first use. */
gs_symbolizer *gs_symbolizer_create(const char *target_directory);
/* Accepts nullptr. */
void gs_symbolizer_destroy(gs_symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_symbolizer, gs_symbolizer_destroy)

/* location is the offset of a return address in the object of variant, as in gs_step_result. Returns
 * "function at file.c:line" for the innermost inlined function, as valid UTF-8 to be freed with g_free. An
 * instruction with no line of its own gives "function+0xOFFSET", and the first line of the function if that
 * is known. Returns nullptr if location is 0 or in no function. */
char *gs_symbolizer_format_location(gs_symbolizer *symbolizer, gs_build_variant variant, uint64_t location);
/* Returns the absolute path of that location's source file, as valid UTF-8 to be freed with g_free, or
 * nullptr if the instruction has no line. */
char *gs_symbolizer_get_source_file(gs_symbolizer *symbolizer, gs_build_variant variant, uint64_t location);

#endif
