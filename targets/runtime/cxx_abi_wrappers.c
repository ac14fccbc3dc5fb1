/* Replaces, in snapshot mode, the functions of the C++ ABI that libstdc++ implements with thread-local
 * variables, locks or system calls. Such a target has one thread. */
#include "targets/runtime/runtime.h"

#include <stdlib.h>

/* The sizes of __cxa_refcounted_exception, which precedes a thrown object, and of __cxa_dependent_exception.
 */
enum { EXCEPTION_HEADER_BYTES = 128, DEPENDENT_EXCEPTION_BYTES = 112 };

/* A step never ends in a call of the exit handlers, and libc's list of them is outside the snapshot. */
int __wrap___cxa_atexit(void (*)(void *), void *, void *) {
    return 0;
}

/* The first byte of a guard tells whether its static variable is initialised. */

int __wrap___cxa_guard_acquire(const uint8_t *guard) {
    return !*guard;
}

void __wrap___cxa_guard_release(uint8_t *guard) {
    *guard = 1;
}

void __wrap___cxa_guard_abort(uint8_t *) {}

void *__wrap___cxa_get_globals(void) {
    static struct {
        void *caught_exceptions;
        unsigned uncaught_exception_count;
    } globals;
    return &globals;
}

void *__wrap___cxa_get_globals_fast(void) {
    return __wrap___cxa_get_globals();
}

static uint8_t *allocate_exception_storage(size_t size) {
    uint8_t *storage = calloc(1, size);
    if (!storage)
        gs_runtime_abort(nullptr, "cannot allocate an exception\n");
    return storage;
}

void *__wrap___cxa_allocate_exception(size_t size) {
    return allocate_exception_storage(EXCEPTION_HEADER_BYTES + size) + EXCEPTION_HEADER_BYTES;
}

void __wrap___cxa_free_exception(uint8_t *exception) {
    free(exception - EXCEPTION_HEADER_BYTES);
}

void *__wrap___cxa_allocate_dependent_exception(void) {
    return allocate_exception_storage(DEPENDENT_EXCEPTION_BYTES);
}

void __wrap___cxa_free_dependent_exception(void *exception) {
    free(exception);
}

[[noreturn]] void __wrap___cxa_pure_virtual(void) {
    gs_runtime_abort(__builtin_return_address(0), "a pure virtual function was called\n");
}

[[noreturn]] void __wrap___cxa_deleted_virtual(void) {
    gs_runtime_abort(__builtin_return_address(0), "a deleted virtual function was called\n");
}

/* std::__glibcxx_assert_fail, whose message would be discarded with the target's other printing. */
[[noreturn]] void __wrap__ZSt21__glibcxx_assert_failPKciS0_S0_(const char *file, int line,
                                                               const char *function, const char *condition) {
    __wrap___assert_fail(condition, file, (unsigned)line, function);
}

/* <iostream> refers to this symbol in order to link the construction of the standard streams. A target that
 * uses one of them has no snapshots. */
void __wrap__ZSt21ios_base_library_initv(void) {}
