/* Compiles a target's code for the build variants. */
#ifndef GS_TARGETS_BUILD_COMPILE_H
#define GS_TARGETS_BUILD_COMPILE_H

#include "targets/build/command_batch.h"
#include "targets/host/host.h"
#include "targets/host/objects.h"

#define GS_WEAK_ERRORS_HEADER "lib/greystate/weak-errors.h"
#define GS_EXCEPTION_HANDLER_OBJECT "exception_handler.o"

typedef struct gs_link_inputs gs_link_inputs;

/* The sources of one build, and their detected properties. */
typedef struct gs_build_sources {
    const char *scratch_directory; /* receives all intermediate and output files */
    GPtrArray *files;              /* C and C++ sources */
    GPtrArray *prebuilt_files;     /* objects and libraries that were given as sources */
    GPtrArray *flags;              /* the user's compiler and linker flags */
    const char *compiler_path;
    unsigned compiler_version;    /* major */
    bool *uses_older_standard;    /* for each of files: C17 or C++17, in place of C23 or C++23 */
    bool has_cxx_source, has_cxx; /* among files; among those or the libraries that have substitutes */
    GHashTable *symbol_sizes;     /* from the name of a global symbol that files define to its size */
    gs_link_inputs *link_inputs;
    bool use_common_symbols; /* several files define one variable */
    bool is_rers;
    bool use_weak_error_function; /* the problem defines __VERIFIER_error, which must become weak */
    bool has_messages;
    size_t input_table_size; /* in bytes */
} gs_build_sources;

/* Returns the path of an intermediate file in scratch_directory. Free it with g_free. */
char *gs_get_intermediate_path(const gs_build_sources *sources, gs_build_variant variant, unsigned file_index,
                               const char *extension);
/* Returns true for -std=STANDARD. */
bool gs_is_standard_flag(const char *flag);
/* Returns a command with the compiler and the flags that every use of it needs. */
GPtrArray *gs_create_compiler_command(const gs_build_sources *sources);
void gs_append_install_path(GPtrArray *command, const char *relative_path);

/* Selects the standard of each source, and writes its LLVM IR to the intermediate file "ll" of the fast
 * variant. */
bool gs_translate_sources(gs_build_sources *sources, gs_fault *fault);
/* Compiles every source to the intermediate file "o". Call gs_translate_sources first. */
bool gs_compile_sources(const gs_build_sources *sources, gs_build_variant variant, gs_fault *fault);
/* Writes GS_EXCEPTION_HANDLER_OBJECT, which a target with C++ needs. */
bool gs_compile_exception_handler(const gs_build_sources *sources, gs_fault *fault);

/* Return the commands that turn bitcode from `greystate cc` into an instrumented object, and into the text
 * form of LLVM IR. */
GPtrArray *gs_create_bitcode_command(const gs_build_sources *sources, gs_build_variant variant,
                                     const char *bitcode_path, const char *object_path);
GPtrArray *gs_create_disassembly_command(const gs_build_sources *sources, const char *bitcode_path,
                                         const char *ir_path);

#endif
