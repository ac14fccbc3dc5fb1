#include "tests/support/site_recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SPINS_PER_CLOCK_READ = 20'000 }; /* a read is a system call, which ITIMER_VIRTUAL does not count */

static volatile uint8_t *record;

/* A greystate that is built with ASan otherwise refuses to start after a preloaded library. */
const char *__asan_default_options(void) { // NOLINT(misc-use-internal-linkage)
    return "verify_asan_link_order=0";
}

[[gnu::constructor]] static void map_record(void) {
    const char *path = getenv(GS_SITE_RECORD_VARIABLE);
    int saved_errno = errno, fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd >= 0) {
        void *mapping = mmap(nullptr, GS_MAX_SITES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        record = mapping == MAP_FAILED ? nullptr : mapping;
        close(fd);
    }
    errno = saved_errno;
}

void gs_record_site(unsigned site_index) {
    if (record)
        record[site_index] = 1;
}

static int64_t get_cpu_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

void gs_spin_one_millisecond(void) {
    for (int64_t end_ns = get_cpu_time_ns() + 1'000'000; get_cpu_time_ns() < end_ns;)
        for (volatile int i = 0; i < SPINS_PER_CLOCK_READ; i++) {
        }
}
