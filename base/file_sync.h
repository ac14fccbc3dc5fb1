/* A cancellable fsync. The system call is not interruptible, and a process cannot exit while any of its
 * threads is in it, so a child process makes the call. */
#ifndef GS_BASE_FILE_SYNC_H
#define GS_BASE_FILE_SYNC_H

#include "base/cancellation.h"

/* Returns true once the files and directories in `paths`, which ends with NULL, are on the disk. Returns
 * false if that fails or is cancelled. A cancelled child is reaped in the background, and holds no
 * descriptor of the caller. */
[[nodiscard]] bool gs_sync_files(const char *const *paths, const gs_cancellation *cancellation);

#endif
