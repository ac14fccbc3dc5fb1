/* GLib aborts if an allocation fails, and has no allocator hook. jansson, cgraph and libdw return results
 * that look like other errors. So the program interposes the allocator, which covers every library at once.
 * The library, libgreystate, must leave the allocator to its caller, and does not contain this file. */
#include "cli/out_of_memory.h"

#include "base/exit_status.h"
#include "base/system_error.h"
#include "cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static pid_t reporting_pid;

/* Does not allocate. A run's journal is as its last commit left it, and the kernel ends the children. */
[[noreturn]] static void exit_with_error(const char *cause) {
    if (reporting_pid && getpid() != reporting_pid)
        _exit(GS_EXIT_OUT_OF_MEMORY);
    fprintf(stderr, "%sgreystate: out of memory: %s\n  " GS_OUT_OF_MEMORY_REMEDY "\n",
            isatty(STDERR_FILENO) ? "\r\033[K" : "", cause);
    _exit(GS_EXIT_ERROR);
}

/* GLib reports a size that overflows, and a thread without a stack, as a fatal error. */
static void handle_glib_error(const char *, GLogLevelFlags, const char *message, void *) {
    exit_with_error(message);
}

void gs_cli_handle_allocation_failures(bool is_worker) {
    reporting_pid = is_worker ? -1 : getpid();
    GLogLevelFlags levels = G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL;
    g_log_set_handler("GLib", levels, handle_glib_error, nullptr);
    g_log_set_handler(G_LOG_DOMAIN, levels, handle_glib_error, nullptr);
}

/* ASan has its own allocator and its own report. */
#if !__has_feature(address_sanitizer)

[[noreturn, gnu::cold]] static void report_failed_allocation(size_t size) {
    char cause[64];
    snprintf(cause, sizeof cause, "cannot allocate %zu bytes", size);
    exit_with_error(cause);
}

static void *check_allocation(void *block, size_t size) {
    if (!block && size)
        report_failed_allocation(size);
    return block;
}

/* Declares `next`, the definition of `function` in libc or in a preloaded allocator. dlsym does not allocate
 * when it succeeds. The parameters below have the names in libc's headers. */
#define FIND_NEXT(function)                                                                                  \
    static typeof(function) *_Atomic next;                                                                   \
    if (!next)                                                                                               \
    next = dlsym(RTLD_NEXT, #function)

[[gnu::visibility("default")]] void *malloc(size_t size) {
    FIND_NEXT(malloc);
    return check_allocation(next(size), size);
}

[[gnu::visibility("default")]] void *calloc(size_t nmemb, size_t size) {
    FIND_NEXT(calloc);
    return check_allocation(next(nmemb, size), nmemb * size);
}

[[gnu::visibility("default")]] void *realloc(void *ptr, size_t size) {
    FIND_NEXT(realloc);
    return check_allocation(next(ptr, size), size);
}

/* GSlice uses it. */
[[gnu::visibility("default")]] int posix_memalign(void **memptr, size_t alignment, size_t size) {
    FIND_NEXT(posix_memalign);
    int error = next(memptr, alignment, size);
    if (error == ENOMEM)
        report_failed_allocation(size);
    return error;
}

/* GLib maps files under this name, and its callers take a failure for an unreadable file.
 * greystate's own code calls mmap, and reports its errors. */
[[gnu::visibility("default")]] void *mmap64(void *addr, size_t len, int prot, int flags, int fd,
                                            off64_t offset) {
    FIND_NEXT(mmap64);
    void *mapping = next(addr, len, prot, flags, fd, offset);
    if (mapping == MAP_FAILED && errno == ENOMEM)
        report_failed_allocation(len);
    return mapping;
}

#endif
