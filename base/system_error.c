#include "base/system_error.h"

#include <errno.h>
#include <glib.h>

static const char *get_remedy(int error) {
    switch (error) {
    case EISDIR:
        return "Name a file, not a directory.";
    case ENOTDIR:
        return "A component of the path is a file. Move it, or name another path.";
    case EACCES:
    case EPERM:
        return "Change the permissions of the path or of its directories, or name another path.";
    case EROFS:
        return "Name a path on a writable file system.";
    case ENOSPC:
    case EDQUOT:
        return "Free some disk space, or name a path on another file system.";
    case EFBIG:
        return "Raise the file size limit (ulimit -f).";
    case EMFILE:
        return "Raise the limit on open files (ulimit -n).";
    case EAGAIN:
        return "Raise the limit on processes (ulimit -u) or on memory (ulimit -v).";
    case ENOMEM:
        return GS_OUT_OF_MEMORY_REMEDY;
    default:
        return nullptr;
    }
}

bool gs_fault_set_system_error(gs_fault *fault, int error, const char *format, ...) {
    char operation[sizeof fault->text];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(operation, sizeof operation, format, arguments);
    va_end(arguments);
    const char *remedy = get_remedy(error);
    return gs_fault_set(fault, "%s: %s%s%s", operation, g_strerror(error), remedy ? "\n  " : "",
                        remedy ? remedy : "");
}

bool gs_is_out_of_memory_message(const char *message) {
    return g_regex_match_simple(
        "cannot allocate|out of memory|memory exhausted|failed to map segment|cannot map zero-fill", message,
        G_REGEX_RAW | G_REGEX_CASELESS, 0);
}
