/* The step of `greystate build` that links the fuzzer drivers. */
#ifndef GS_PLUGIN_DRIVER_LINKER_H
#define GS_PLUGIN_DRIVER_LINKER_H

#include "base/libc/fault.h"

/* Adds the executables afl and libfuzzer, seeds/ and GS_TARGET_MODEL_FILE to target_directory, which must
 * contain the manifest and the objects. Writes nothing if they are up to date. Requires clang, but not
 * AFL++. */
bool gs_link_fuzzer_drivers(const char *target_directory, gs_fault *fault);

#endif
