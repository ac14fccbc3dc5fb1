#include "plugin/shared_model/state_statistics.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Storing to a mapped hole raises SIGBUS on a full disk, so the blocks are allocated first. */
gs_state_statistics *gs_state_statistics_map(const char *path, bool should_create) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC | (should_create ? O_CREAT : 0), 0666);
    if (descriptor < 0)
        return nullptr;
    void *mapping = MAP_FAILED;
    int error = posix_fallocate(descriptor, 0, sizeof(gs_state_statistics));
    if (!error) {
        mapping =
            mmap(nullptr, sizeof(gs_state_statistics), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        error = errno;
    }
    close(descriptor);
    errno = error;
    return mapping == MAP_FAILED ? nullptr : mapping;
}

void gs_state_statistics_unmap(gs_state_statistics *statistics) {
    if (statistics)
        munmap(statistics, sizeof *statistics);
}
