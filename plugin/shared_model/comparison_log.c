#include "plugin/shared_model/comparison_log.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static gs_comparison_log *map_log(int descriptor, gs_fault *fault) {
    void *mapping =
        mmap(nullptr, sizeof(gs_comparison_log), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapping != MAP_FAILED)
        return mapping;
    gs_fault_set(fault, "cannot map the comparison log: %s", strerror(errno));
    return nullptr;
}

gs_comparison_log *gs_comparison_log_create(int *descriptor, gs_fault *fault) {
    int new_descriptor = memfd_create("greystate-comparisons", 0);
    gs_comparison_log *log = nullptr;
    if (new_descriptor >= 0 && ftruncate(new_descriptor, sizeof *log) == 0)
        log = map_log(new_descriptor, fault);
    else
        gs_fault_set(fault, "cannot create the comparison log: %s", strerror(errno));
    if (log && descriptor)
        *descriptor = new_descriptor;
    else if (new_descriptor >= 0)
        close(new_descriptor);
    return log;
}

gs_comparison_log *gs_comparison_log_attach(int descriptor, gs_fault *fault) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_size != sizeof(gs_comparison_log)) {
        gs_fault_set(fault, "descriptor %d is not the comparison log of this version of the plugin",
                     descriptor);
        return nullptr;
    }
    gs_comparison_log *log = map_log(descriptor, fault);
    close(descriptor);
    return log;
}
