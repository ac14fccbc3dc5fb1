/* gs_file_write and gs_file_write_unsynced. The static functions return 0 or an errno value. */
#include "base/file.h"

#include "base/cancellation.h"
#include "base/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_INTERVAL_MS = 20, UNSYNCED_STALL_TIMEOUT_US = 250'000 };

typedef struct write_request {
    const char *path; /* from gs_path_resolve_links */
    const char *data;
    size_t size;
    bool is_unsynced;
    gs_cancellation cancellation;
} write_request;

static int write_all(const write_request *request, int descriptor) {
    gs_cancellation cancellation = request->cancellation;
    for (size_t offset = 0; offset < request->size;) {
        ssize_t written_size = write(descriptor, request->data + offset, request->size - offset);
        if (written_size >= 0) {
            offset += (size_t)written_size;
            cancellation.deadline_us = 0;
            continue;
        }
        if (errno != EAGAIN && errno != EINTR)
            return errno;
        if (gs_is_cancelled(&cancellation))
            return gs_is_interrupted(&cancellation) ? EINTR : ETIMEDOUT;
        if (request->is_unsynced && !cancellation.deadline_us)
            cancellation.deadline_us = g_get_monotonic_time() + UNSYNCED_STALL_TIMEOUT_US;
        poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, POLL_INTERVAL_MS);
    }
    return 0;
}

/* A network file system may report a write error only on close. */
static int write_and_close(const write_request *request, int descriptor) {
    int error = write_all(request, descriptor);
    return close(descriptor) == 0 || error ? error : errno;
}

/* A blocking open of a FIFO would be restarted after a signal. */
static int write_in_place(const write_request *request, bool is_fifo) {
    for (;;) {
        int descriptor = open(request->path, O_WRONLY | O_TRUNC | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (descriptor >= 0)
            return write_and_close(request, descriptor);
        if (!is_fifo || errno != ENXIO)
            return errno;
        if (request->is_unsynced)
            return 0;
        if (gs_is_interrupted(&request->cancellation))
            return EINTR;
        poll(nullptr, 0, POLL_INTERVAL_MS);
    }
}

/* old_status is NULL for a new file. */
static int replace_file(const write_request *request, const struct stat *old_status) {
    g_autofree char *directory = g_path_get_dirname(request->path);
    g_autofree char *temporary_path = g_build_filename(directory, ".greystate-XXXXXX", nullptr);
    int descriptor = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, old_status ? 0600 : 0666);
    if (descriptor < 0)
        return errno;
    if (old_status) { /* as far as the user and the file system permit */
        [[maybe_unused]] int status = fchown(descriptor, old_status->st_uid, old_status->st_gid);
        fchmod(descriptor, old_status->st_mode & ALLPERMS);
    }
    int error = write_and_close(request, descriptor);
    /* On ext4 a rename over an existing file starts the writeback of the new one, and an exchange does not.
     */
    bool is_exchanged = !error && old_status && request->is_unsynced &&
                        renameat2(AT_FDCWD, temporary_path, AT_FDCWD, request->path, RENAME_EXCHANGE) == 0;
    if (!error && !is_exchanged && rename(temporary_path, request->path) != 0)
        error = errno;
    if (error || is_exchanged)
        unlink(temporary_path);
    return error;
}

/* Returns N if path is /proc/self/fd/N under any name, and otherwise -1. */
static int find_own_descriptor(const char *path) {
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *real_directory = realpath(directory, nullptr);
    g_autofree char *own_directory = realpath("/proc/self/fd", nullptr);
    return own_directory && g_strcmp0(real_directory, own_directory) == 0
               ? (int)g_ascii_strtoll(name, nullptr, 10)
               : -1;
}

static int execute_request(const write_request *request) {
    struct stat status;
    if (lstat(request->path, &status) != 0)
        return errno == ENOENT ? replace_file(request, nullptr) : errno;
    if (S_ISREG(status.st_mode)) {
        /* The directory may be unwritable, or the file a mount point. */
        int error = replace_file(request, &status);
        bool is_entry_fixed = error == EACCES || error == EPERM || error == EROFS || error == EBUSY;
        return is_entry_fixed ? write_in_place(request, false) : error;
    }
    /* Opening /dev/stdout again would truncate a redirected file, and fail on a socket. */
    int descriptor = S_ISLNK(status.st_mode) ? find_own_descriptor(request->path) : -1;
    if (descriptor < 0)
        return write_in_place(request, S_ISFIFO(status.st_mode));
    fflush(stdout);
    return write_all(request, descriptor);
}

static bool write_file(write_request request, gs_fault *fault) {
    const char *path = request.path;
    g_autofree char *resolved_path = gs_path_resolve_links(path);
    request.path = resolved_path;
    request.cancellation.signal_count = gs_get_signal_count();
    int error = execute_request(&request);
    if (error == ENOENT) {
        g_autofree char *directory = g_path_get_dirname(resolved_path);
        if (!g_file_test(directory, G_FILE_TEST_EXISTS))
            return gs_fault_set(fault, "cannot write %s: %s\n  Create the directory %s first.", path,
                                g_strerror(error), directory);
    }
    return !error || gs_fault_set_system_error(fault, error, "cannot write %s", path);
}

bool gs_file_write(const char *path, const void *data, size_t size, gs_fault *fault) {
    return write_file((write_request){.path = path, .data = data, .size = size}, fault);
}

bool gs_file_write_unsynced(const char *path, const void *data, size_t size, gs_fault *fault) {
    return write_file((write_request){.path = path, .data = data, .size = size, .is_unsynced = true}, fault);
}
