/* Error reporting. Depends only on libc. */
#ifndef GS_BASE_LIBC_FAULT_H
#define GS_BASE_LIBC_FAULT_H

#include <greystate/greystate.h>

/* Stores the message unless fault already has one. Returns false, for `return gs_fault_set(...)`. */
bool gs_fault_set(gs_fault *fault, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool gs_fault_is_set(const gs_fault *fault) {
    return fault->text[0] != '\0';
}

#endif
