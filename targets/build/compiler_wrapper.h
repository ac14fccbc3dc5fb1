/* `greystate cc` and `greystate c++`: clang, with the section of embedded_code.h added to its outputs. */
#ifndef GS_TARGETS_BUILD_COMPILER_WRAPPER_H
#define GS_TARGETS_BUILD_COMPILER_WRAPPER_H

#include "targets/build/compiler.h"

/* Runs clang with `arguments`, which end with NULL, and with the descriptors of this process. Sets
 * *exit_status to its status as a shell reports it. Returns false only for a failure that is not clang's. */
[[nodiscard]] bool gs_run_wrapped_compiler(gs_compiler_language language, char *const *arguments,
                                           int *exit_status, gs_fault *fault);

#endif
