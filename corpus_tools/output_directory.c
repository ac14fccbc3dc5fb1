#include "corpus_tools/output_directory.h"

#include "base/file.h"
#include "base/system_error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_NAME_BYTES = 200 }; /* leaves space for a numeric and a temporary suffix */

/* Returns path with the symbolic links in its longest existing prefix resolved. */
static char *resolve_path(const char *path) {
    char *real_path = realpath(path, nullptr);
    if (real_path)
        return real_path;
    g_autofree char *absolute_path = g_canonicalize_filename(path, nullptr);
    g_autofree char *parent = g_path_get_dirname(absolute_path);
    g_autofree char *name = g_path_get_basename(absolute_path);
    if (strcmp(parent, absolute_path) == 0)
        return g_steal_pointer(&absolute_path);
    g_autofree char *resolved_parent = resolve_path(parent);
    return g_build_filename(resolved_parent, name, nullptr);
}

static bool is_inside_directory(const char *path, const char *directory) {
    g_autofree char *resolved_path = resolve_path(path);
    g_autofree char *resolved_directory = resolve_path(directory);
    g_autofree char *path_prefix = g_build_filename(resolved_path, "/", nullptr);
    g_autofree char *directory_prefix = g_build_filename(resolved_directory, "/", nullptr);
    return g_str_has_prefix(path_prefix, directory_prefix);
}

static bool is_empty_directory(const char *path) {
    g_autoptr(GDir) directory_stream = g_dir_open(path, 0, nullptr);
    return directory_stream && !g_dir_read_name(directory_stream);
}

bool gs_output_directory_open(gs_output_directory *directory, const gs_corpus_stream *stream,
                              gs_fault *fault) {
    const char *output_directory = directory->path;
    g_autofree char *link_destination = gs_path_resolve_links(output_directory); /* it may not exist yet */
    for (size_t i = 0; stream && i < stream->path_count; i++)
        if (is_inside_directory(link_destination, stream->paths[i]))
            return gs_fault_set(fault,
                                "%s lies in the corpus %s, and a corpus is never modified: give -o a new "
                                "directory elsewhere",
                                output_directory, stream->paths[i]);
    directory->is_new = !g_file_test(output_directory, G_FILE_TEST_EXISTS);
    if (!gs_directory_create(output_directory, fault))
        return false;
    if (access(output_directory, R_OK | W_OK | X_OK) != 0)
        return gs_fault_set_system_error(fault, errno, "cannot write in %s", output_directory);
    /* A path such as new/.. names an existing directory only once its parents are created. */
    directory->is_open = is_empty_directory(output_directory);
    return directory->is_open ||
           gs_fault_set(fault, "%s is not empty, and nothing is overwritten: give -o a new directory",
                        output_directory);
}

void gs_output_directory_commit(gs_output_directory *directory) {
    directory->is_open = false;
}

void gs_output_directory_close(gs_output_directory *directory) {
    g_autoptr(GDir) directory_stream = directory->is_open ? g_dir_open(directory->path, 0, nullptr) : nullptr;
    if (!directory_stream)
        return;
    for (const char *name = nullptr; (name = g_dir_read_name(directory_stream));) {
        g_autofree char *path = g_build_filename(directory->path, name, nullptr);
        if (unlink(path) != 0)
            gs_directory_remove(path);
    }
    if (directory->is_new)
        rmdir(directory->path);
    directory->is_open = false;
}

bool gs_output_directory_add_file(const char *output_directory, const char *source_path, const void *data,
                                  size_t size, gs_fault *fault) {
    g_autofree char *name = g_path_get_basename(source_path);
    g_autofree char *base_path = g_strdup_printf("%s/%.*s", output_directory, MAX_NAME_BYTES, name);
    g_autofree char *path = g_strdup(base_path);
    for (uint64_t suffix = XXH3_64bits(source_path, strlen(source_path));
         g_file_test(path, G_FILE_TEST_EXISTS); suffix++) {
        g_free(path);
        path = g_strdup_printf("%s-%012" PRIx64, base_path, suffix & 0xffffffffffff);
    }
    return gs_file_write(path, data, size, fault);
}
