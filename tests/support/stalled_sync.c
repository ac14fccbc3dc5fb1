/* For LD_PRELOAD: a disk on which fsync and fdatasync take a minute. Each call creates the file sync-N in the
 * working directory, where N counts the calls of all processes. If GS_FAST_SYNC_COUNT is set, that many calls
 * return at once. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { STALL_S = 60, MAX_CALL_COUNT = 1000 };

int fsync(int) {
    long call_count = 0;
    char name[32];
    do
        snprintf(name, sizeof name, "sync-%ld", ++call_count);
    while (mknod(name, S_IFREG | 0600, 0) != 0 && call_count < MAX_CALL_COUNT);
    const char *fast_count = getenv("GS_FAST_SYNC_COUNT");
    struct timespec remaining = {
        .tv_sec = fast_count && call_count <= strtol(fast_count, nullptr, 10) ? 0 : STALL_S};
    while (nanosleep(&remaining, &remaining) != 0) {
    }
    return 0;
}

int fdatasync(int fildes) {
    return fsync(fildes);
}
