/* Error messages for failed system calls and allocations, with the cause and the remedy. */
#ifndef GS_BASE_SYSTEM_ERROR_H
#define GS_BASE_SYSTEM_ERROR_H

#include "base/libc/fault.h"

#define GS_OUT_OF_MEMORY_REMEDY "Raise the memory limit (ulimit -v), or free some memory."

/* Like gs_fault_set, and appends the description of `error`, an errno value, and its remedy if it has one. */
bool gs_fault_set_system_error(gs_fault *fault, int error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Returns true if `message`, from another process or from the dynamic loader, reports a failed allocation. */
bool gs_is_out_of_memory_message(const char *message);

#endif
