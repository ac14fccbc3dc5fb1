#include "base/libc/fault.h"

#include <stdarg.h>
#include <stdio.h>

bool gs_fault_set(gs_fault *fault, const char *format, ...) {
    if (!gs_fault_is_set(fault)) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(fault->text, sizeof fault->text, format, arguments);
        va_end(arguments);
    }
    return false;
}
