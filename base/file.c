#include "base/file.h"

#include "base/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { MIN_BUFFER_BYTES = 4096, MAX_LINK_COUNT = 40 };

/* Returns 0 or an errno value. The caller frees *data in either case. */
static int read_descriptor(int descriptor, char **data, size_t *size) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    for (size_t capacity = 0;;) {
        if (*size == capacity) {
            capacity = capacity ? 2 * capacity : (size_t)status.st_size + MIN_BUFFER_BYTES;
            char *buffer = g_try_realloc(*data, capacity);
            if (!buffer)
                return ENOMEM;
            *data = buffer;
        }
        ssize_t read_size = TEMP_FAILURE_RETRY(read(descriptor, *data + *size, capacity - *size));
        if (read_size < 0)
            return errno;
        if (read_size == 0) {
            (*data)[*size] = '\0';
            return 0;
        }
        *size += (size_t)read_size;
    }
}

char *gs_file_read(const char *path, size_t *size, gs_fault *fault) {
    g_autofree char *data = nullptr;
    size_t data_size = 0;
    int descriptor = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    int error = descriptor < 0 ? errno : read_descriptor(descriptor, &data, &data_size);
    if (descriptor >= 0)
        close(descriptor);
    if (error) {
        gs_fault_set_system_error(fault, error, "cannot read %s", path);
        return nullptr;
    }
    if (size)
        *size = data_size;
    return g_steal_pointer(&data);
}

/* A link in /proc refers to an open file, and its text only describes that file. */
char *gs_path_resolve_links(const char *path) {
    char *current_path = g_strdup(path);
    for (int i = 0; i < MAX_LINK_COUNT; i++) {
        g_autofree char *destination = g_file_read_link(current_path, nullptr);
        g_autofree char *directory = g_path_get_dirname(current_path);
        struct statfs file_system;
        if (!destination || (statfs(directory, &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC))
            break;
        g_free(current_path);
        current_path =
            g_build_filename(g_path_is_absolute(destination) ? "" : directory, destination, nullptr);
    }
    return current_path;
}

bool gs_directory_create(const char *path, gs_fault *fault) {
    g_autofree char *resolved_path = gs_path_resolve_links(path);
    return g_mkdir_with_parents(resolved_path, 0777) == 0 ||
           gs_fault_set_system_error(fault, errno, "cannot make the directory %s", path);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    remove(path);
    return 0;
}

void gs_directory_remove(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
