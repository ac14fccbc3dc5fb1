#include "plugin/driver/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static constexpr long POLL_INTERVAL_NS = 10'000'000;
/* Multiples of timeout_s, in wall-clock time. The host's own timeout comes first, since it has a location. */
static constexpr double BLOCKED_TIMEOUT_FACTOR = 2;
static constexpr double RUNNING_TIMEOUT_FACTOR =
    10; /* a step that is not blocked may be waiting for a core */
static constexpr double RESET_TIMEOUT_FACTOR = 60;
/* Added to the last two, so that a short timeout does not expire because of load alone. */
static constexpr double SCHEDULING_DELAY_S = 1;

static bool is_sleeping(pid_t pid) {
    char path[32];
    char status_line[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const char *name_end =
        read(descriptor, status_line, sizeof status_line - 1) > 0 ? strrchr(status_line, ')') : nullptr;
    close(descriptor);
    return name_end && strncmp(name_end, ") S", 3) == 0;
}

static gs_step_status classify_stall(const gs_executor *executor, pid_t worker_pid, double stall_time_s) {
    bool is_in_step = executor->progress->phase == GS_PHASE_STEP;
    /* A sanitizer sleeps while it waits for the symbolizer. */
    if (is_in_step && stall_time_s >= BLOCKED_TIMEOUT_FACTOR * executor->timeout_s &&
        executor->recorder.variant != GS_VARIANT_SANITIZED && is_sleeping(worker_pid))
        return GS_STEP_TIMEOUT;
    double factor = is_in_step ? RUNNING_TIMEOUT_FACTOR : RESET_TIMEOUT_FACTOR;
    return stall_time_s >= factor * executor->timeout_s + SCHEDULING_DELAY_S ? GS_STEP_ASSUMED_TIMEOUT
                                                                             : GS_STEP_OK;
}

gs_step_status gs_watchdog_wait_for_worker(const gs_executor *executor, pid_t worker_pid, int *wait_status) {
    gs_run_progress *progress = executor->progress;
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    uint32_t event_count = progress->event_count;
    /* The sum of the poll intervals, which excludes time during which the campaign was suspended. */
    double stall_time_s = 0;
    gs_step_status status = GS_STEP_OK;
    while (TEMP_FAILURE_RETRY(waitpid(worker_pid, wait_status,
                                      executor->timeout_s > 0 && status == GS_STEP_OK ? WNOHANG : 0)) == 0) {
        if (sigtimedwait(&child_signal, nullptr, &(struct timespec){.tv_nsec = POLL_INTERVAL_NS}) >= 0 ||
            errno != EAGAIN)
            continue;
        progress->is_time_check_due = true;
        bool is_stalled = progress->phase != GS_PHASE_IDLE && progress->event_count == event_count;
        event_count = progress->event_count;
        stall_time_s = is_stalled ? stall_time_s + POLL_INTERVAL_NS * 1e-9 : 0;
        status = classify_stall(executor, worker_pid, stall_time_s);
        if (status != GS_STEP_OK)
            kill(worker_pid, SIGKILL);
    }
    /* The step may have returned just before the signal. */
    return status == GS_STEP_TIMEOUT && progress->event_count != event_count ? GS_STEP_ASSUMED_TIMEOUT
                                                                             : status;
}
