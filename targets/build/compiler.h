/* Selects the clang that builds targets and links the fuzzer drivers. */
#ifndef GS_TARGETS_BUILD_COMPILER_H
#define GS_TARGETS_BUILD_COMPILER_H

#include "base/libc/fault.h"

typedef enum gs_compiler_language { GS_LANGUAGE_C, GS_LANGUAGE_CXX } gs_compiler_language;

/* Flags that take effect before LLVM IR exists, and that code under test needs: uninitialised variables are
 * deterministic, and a null dereference, an endless loop or a double free is not optimised away. */
#define GS_FRONT_END_FLAGS                                                                                   \
    "-fdebug-default-version=4", "-ftrivial-auto-var-init=pattern", "-fno-delete-null-pointer-checks",       \
        "-fno-finite-loops", "-fno-builtin-malloc", "-fno-builtin-calloc", "-fno-builtin-free"
/* Keeps the calls whose operands a fuzzer observes. */
#define GS_COMPARISON_CALL_FLAGS                                                                             \
    "-fno-builtin-memcmp", "-fno-builtin-bcmp", "-fno-builtin-strcmp", "-fno-builtin-strncmp",               \
        "-fno-builtin-strcasecmp", "-fno-builtin-strncasecmp", "-fno-builtin-strstr", "-fno-builtin-memmem"

/* Returns the absolute path of the program that GREYSTATE_CLANG names, or of the default clang. Free it with
 * g_free. */
char *gs_compiler_find(gs_fault *fault);
/* Runs compiler_path and returns its major version. Returns 0 and sets fault if it is not a clang. */
unsigned gs_compiler_query_version(const char *compiler_path, gs_fault *fault);
/* Returns a copy of arguments in which each @FILE is replaced by the arguments in FILE. Free it with
 * g_strfreev. */
char **gs_expand_response_files(char *const *arguments, size_t argument_count);

#endif
