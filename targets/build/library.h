/* An object, an archive or a shared library from `greystate cc`. Each build variant links a substitute: an
 * archive of its embedded modules, compiled with the instrumentation of that variant. */
#ifndef GS_TARGETS_BUILD_LIBRARY_H
#define GS_TARGETS_BUILD_LIBRARY_H

#include "targets/build/compile.h"

typedef enum gs_library_kind { GS_LIBRARY_OBJECT, GS_LIBRARY_ARCHIVE, GS_LIBRARY_SHARED } gs_library_kind;

typedef struct gs_library_member {
    char *name;      /* for messages */
    char *path;      /* of its copy in scratch_directory */
    bool is_bitcode; /* otherwise it is an object, which is linked as it is */
    bool is_linked;  /* into the fast variant */
} gs_library_member;

typedef struct gs_library {
    char *path;
    unsigned index; /* makes its intermediate files unique */
    gs_library_kind kind;
    GPtrArray *members; /* gs_library_member; empty if the file has no embedded code */
    /* The sets of strong global symbols in the machine code that the members replace, and in the members. */
    GHashTable *original_symbols, *member_symbols;
    bool has_cxx;
} gs_library;

/* Extracts the members of the file at path, and compiles them for the fast variant. Leaves `members` empty if
 * they do not define all that the file does, as after a link with the objects of another compiler. */
gs_library *gs_library_open(const gs_build_sources *sources, const char *path, unsigned index,
                            gs_fault *fault);
void gs_library_destroy(gs_library *library);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_library, gs_library_destroy)

/* Writes the substitute for variant. Call it for the fast variant first, and set is_linked before any other.
 */
bool gs_library_build_substitute(const gs_library *library, const gs_build_sources *sources,
                                 gs_build_variant variant, gs_fault *fault);
/* Writes the LLVM IR of the linked members as text, and appends the paths to ir_paths, which frees them. */
bool gs_library_translate_members(const gs_library *library, const gs_build_sources *sources,
                                  GPtrArray *ir_paths, gs_fault *fault);
/* Free the result with g_free. */
char *gs_library_get_substitute_path(const gs_library *library, const gs_build_sources *sources,
                                     gs_build_variant variant);
/* Returns the member that a line of the linker's trace names, or NULL. */
gs_library_member *gs_library_find_traced_member(const gs_library *library, const char *line);

#endif
