/* The cache of the targets that a command builds from a single source file. */
#include "targets/build/build.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/install_prefix.h"
#include "base/text.h"
#include "targets/build/compiler.h"
#include "targets/build/dependency_manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

/* The key covers the contents, so an active run keeps its directory when the source is edited. */
static char *get_cache_directory(const char *source, gs_fault *fault) {
    size_t size = 0;
    g_autofree char *text = gs_file_read(source, &size, fault);
    g_autofree char *compiler_path = text ? gs_compiler_find(fault) : nullptr;
    if (!compiler_path)
        return nullptr;
    g_autofree char *absolute_path = g_canonicalize_filename(source, nullptr);
    g_autofree char *install_prefix = gs_get_install_path("");
    g_autofree char *key = g_strjoin("\n", install_prefix, compiler_path, absolute_path, nullptr);
    return g_strdup_printf("%s/greystate/%016" PRIx64, g_get_user_cache_dir(),
                           gs_hash_bytes(gs_hash_bytes(0, key, strlen(key)), text, size));
}

/* Creates directory. Returns a descriptor that holds an exclusive lock on it, or -1 with errno set. */
static int lock_directory(const char *directory) {
    if (g_mkdir_with_parents(directory, 0777) != 0 || access(directory, W_OK) != 0)
        return -1;
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX) == 0)
        return fd;
    int lock_error = errno;
    close(fd);
    errno = lock_error;
    return -1;
}

char *gs_build_get_cached_directory(const char *source, gs_fault *fault) {
    g_autofree char *directory = get_cache_directory(source, fault);
    if (!directory || gs_dependency_manifest_is_current(directory))
        return g_steal_pointer(&directory);
    int lock_fd = lock_directory(directory);
    if (lock_fd < 0) {
        const char *cause = g_strerror(errno);
        g_autofree char *quoted_source = gs_text_quote_argument(source);
        gs_fault_set(fault,
                     "cannot use the build cache %s: %s\n  Set XDG_CACHE_HOME to a writable directory, or "
                     "build the target first:  greystate build %s -o DIR",
                     directory, cause, quoted_source);
        return nullptr;
    }
    bool is_built = gs_dependency_manifest_is_current(directory) ||
                    gs_build_target_directory(
                        &(gs_build_options){.sources = (char *const[]){(char *)source}, .source_count = 1},
                        directory, fault);
    close(lock_fd);
    return is_built ? g_steal_pointer(&directory) : nullptr;
}
