#include "base/filter_process.h"

#include "base/subprocess.h"
#include "base/system_error.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEMORY_LIMIT_BYTES = 1 << 30 };

/* A call fails only if the inherited hard limit is lower, which then applies. */
static bool set_resource_limits(const void *context) {
    const unsigned *cpu_limit_s = context;
    setrlimit(RLIMIT_CPU, &(struct rlimit){*cpu_limit_s, *cpu_limit_s});
    setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return true;
}

/* A tool fails in many ways without memory, such as by not finding its plugins. */
static void report_address_space_limit(const char *program, gs_fault *fault) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < MEMORY_LIMIT_BYTES)
        gs_fault_set(fault, "%s failed under a memory limit of %lu MiB\n  " GS_OUT_OF_MEMORY_REMEDY, program,
                     limit.rlim_cur >> 20);
}

char *gs_run_filter_process(const char *const *arguments, const char *package, const GString *input,
                            unsigned cpu_limit_s, const gs_cancellation *cancellation, gs_fault *fault) {
    errno = EFBIG; /* a short write sets no errno */
    int input_fd = memfd_create("input", MFD_CLOEXEC);
    gs_launch_options options = {.arguments = (char *const *)arguments,
                                 .streams = {[STDIN_FILENO] = input_fd, [STDERR_FILENO] = GS_NULL_DESCRIPTOR},
                                 .before_exec = set_resource_limits,
                                 .context = &cpu_limit_s};
    g_autoptr(GString) output = g_string_new(nullptr);
    int wait_status = -1;
    if (input_fd < 0 || pwrite(input_fd, input->str, input->len, 0) != (ssize_t)input->len) {
        gs_fault_set_system_error(fault, errno, "cannot write the input of %s", arguments[0]);
    } else {
        int error =
            gs_capture_subprocess(options, cancellation, (GString *[]){output, nullptr}, &wait_status);
        if (error == ENOENT)
            gs_fault_set(fault, "cannot run %s: %s\n  Install the package %s.", arguments[0],
                         g_strerror(error), package);
        else if (error)
            gs_fault_set_system_error(fault, error, "cannot run %s", arguments[0]);
        else if (wait_status != 0 && wait_status != W_EXITCODE(0, SIGKILL))
            report_address_space_limit(arguments[0], fault);
    }
    close(input_fd);
    return wait_status == 0 ? g_string_free(g_steal_pointer(&output), FALSE) : nullptr;
}
