/* Reading and writing whole files. */
#ifndef GS_BASE_FILE_H
#define GS_BASE_FILE_H

#include "base/libc/fault.h"

/* Returns the NUL-terminated contents of path, to be freed with g_free. size may be NULL. */
char *gs_file_read(const char *path, size_t *size, gs_fault *fault);
/* Writes to the file that path refers to, through any symbolic links. A regular file is replaced atomically
 * and keeps its mode; on failure it is unchanged. It is overwritten in place only if its directory entry
 * cannot be replaced. A FIFO blocks until it has a reader, or until a signal is caught. Never calls fsync. */
bool gs_file_write(const char *path, const void *data, size_t size, gs_fault *fault);
/* The same for a file that is rewritten during a run, which must not block: it starts no writeback, so a
 * power failure may leave the file empty, and it skips a FIFO that has no reader. */
bool gs_file_write_unsynced(const char *path, const void *data, size_t size, gs_fault *fault);
/* Follows path while it is a symbolic link outside /proc. The result need not exist; free it with g_free. */
char *gs_path_resolve_links(const char *path);
/* Creates the directory that path refers to, and its parents. */
bool gs_directory_create(const char *path, gs_fault *fault);
/* Recursively removes path, a directory that greystate created. Does not follow symbolic links. */
void gs_directory_remove(const char *path);

#endif
