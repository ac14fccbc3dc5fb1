/* Replaces the checked string functions of _FORTIFY_SOURCE in snapshot mode. When a check fails, glibc's own
 * write to the learner's stderr and abort outside the target. `capacity` is the size of the destination. */
#include "targets/runtime/runtime.h"

#include <string.h>

/* A macro, so that the finding has the location of the wrapper's caller. */
#define CHECK_CAPACITY(size)                                                                                 \
    ((size) > capacity                                                                                       \
         ? gs_runtime_abort(__builtin_return_address(0), "*** buffer overflow detected ***: terminated\n")   \
         : (void)0)

#define WRAP_SIZED_WRITE(name, source_type)                                                                  \
    void *__wrap___##name##_chk(void *destination, source_type source, size_t size, size_t capacity) {       \
        CHECK_CAPACITY(size);                                                                                \
        return name(destination, source, size);                                                              \
    }

WRAP_SIZED_WRITE(memcpy, const void *)
WRAP_SIZED_WRITE(memmove, const void *)
WRAP_SIZED_WRITE(mempcpy, const void *)
WRAP_SIZED_WRITE(memset, int)
WRAP_SIZED_WRITE(strncpy, const char *)
WRAP_SIZED_WRITE(stpncpy, const char *)

void __wrap___explicit_bzero_chk(void *destination, size_t size, size_t capacity) {
    CHECK_CAPACITY(size);
    memset(destination, 0, size);
}

char *__wrap___strcpy_chk(char *destination, const char *source, size_t capacity) {
    size_t size = strlen(source) + 1;
    CHECK_CAPACITY(size);
    return memcpy(destination, source, size);
}

char *__wrap___stpcpy_chk(char *destination, const char *source, size_t capacity) {
    CHECK_CAPACITY(strlen(source) + 1);
    return stpcpy(destination, source);
}

char *__wrap___strcat_chk(char *destination, const char *source, size_t capacity) {
    size_t offset = strlen(destination), size = strlen(source) + 1;
    CHECK_CAPACITY(offset + size);
    memcpy(destination + offset, source, size);
    return destination;
}

char *__wrap___strncat_chk(char *destination, const char *source, size_t max_length, size_t capacity) {
    CHECK_CAPACITY(strlen(destination) + strnlen(source, max_length) + 1);
    return strncat(destination, source, max_length);
}

int __wrap___vsnprintf_chk(char *destination, size_t size, [[maybe_unused]] int flag, size_t capacity,
                           const char *format, va_list arguments) {
    CHECK_CAPACITY(size);
    return vsnprintf(destination, size, format, arguments);
}

int __wrap___snprintf_chk(char *destination, size_t size, [[maybe_unused]] int flag, size_t capacity,
                          const char *format, ...) {
    CHECK_CAPACITY(size);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(destination, size, format, arguments);
    va_end(arguments);
    return length;
}

/* A capacity of SIZE_MAX means that the compiler does not know it. */
static int format_within_capacity(char *destination, size_t capacity, const char *format, va_list arguments) {
    return capacity == SIZE_MAX ? vsprintf(destination, format, arguments)
                                : vsnprintf(destination, capacity, format, arguments);
}

int __wrap___vsprintf_chk(char *destination, [[maybe_unused]] int flag, size_t capacity, const char *format,
                          va_list arguments) {
    int length = format_within_capacity(destination, capacity, format, arguments);
    CHECK_CAPACITY((size_t)length + 1);
    return length;
}

int __wrap___sprintf_chk(char *destination, [[maybe_unused]] int flag, size_t capacity, const char *format,
                         ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = format_within_capacity(destination, capacity, format, arguments);
    va_end(arguments);
    CHECK_CAPACITY((size_t)length + 1);
    return length;
}
