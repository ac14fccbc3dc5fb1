/* The process may fork at any time, so the thread uses neither stdio streams nor the heap: the child would
 * inherit their locks. */
#include "cli/terminal/progress.h"

#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static constexpr gint64 INITIAL_DELAY_US = 2'000'000;
static constexpr gint64 REDRAW_INTERVAL_US = 200'000;
static constexpr gint64 MAX_LINE_INTERVAL_US =
    60'000'000; /* without a terminal; the interval doubles up to this */

#define ERASE_LINE "\r\033[K"

static struct {
    GThread *thread;
    GMutex mutex;
    GCond stop_condition;
    bool should_stop; /* guarded by mutex */
    _Atomic(const char *) activity;
    _Atomic uint64_t done_count, total_count;
} progress;

static void write_to_stderr(const char *text) {
    [[maybe_unused]] ssize_t written_size = write(STDERR_FILENO, text, strlen(text));
}

static void draw_line(bool is_terminal, gint64 elapsed_us) {
    uint64_t done_count = progress.done_count, total_count = progress.total_count;
    char count_text[64] = "", line[256];
    if (total_count)
        snprintf(count_text, sizeof count_text, ": %" PRIu64 " of %" PRIu64, done_count, total_count);
    else if (done_count)
        snprintf(count_text, sizeof count_text, ": %" PRIu64, done_count);
    snprintf(line, sizeof line, "%sgreystate: %s%s (%d s)%s", is_terminal ? ERASE_LINE : "",
             progress.activity, count_text, (int)(elapsed_us / G_USEC_PER_SEC), is_terminal ? "" : "\n");
    write_to_stderr(line);
}

/* Returns false if gs_progress_stop was called first. */
static bool wait_until(gint64 time_us) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress.mutex);
    while (!progress.should_stop && g_cond_wait_until(&progress.stop_condition, &progress.mutex, time_us))
        continue;
    return !progress.should_stop;
}

static void *draw_until_stopped(void *is_terminal) {
    gint64 start_time_us = g_get_monotonic_time(), elapsed_us = 0;
    for (gint64 interval_us = INITIAL_DELAY_US; wait_until(g_get_monotonic_time() + interval_us);) {
        elapsed_us = g_get_monotonic_time() - start_time_us;
        draw_line(is_terminal, elapsed_us);
        interval_us = is_terminal ? REDRAW_INTERVAL_US : MIN(elapsed_us, MAX_LINE_INTERVAL_US);
    }
    if (is_terminal && elapsed_us > 0)
        write_to_stderr(ERASE_LINE);
    return nullptr;
}

void gs_progress_start(const char *activity) {
    gs_progress_set_count(0, 0);
    progress.activity = activity;
    if (progress.thread)
        return;
    progress.should_stop = false;
    bool is_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    /* The thread inherits a full mask, so that a back end's signals reach the thread that runs the target. */
    sigset_t all_signals, previous_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_signals);
    progress.thread = g_thread_try_new("progress", draw_until_stopped, GINT_TO_POINTER(is_terminal), nullptr);
    pthread_sigmask(SIG_SETMASK, &previous_signals, nullptr);
}

void gs_progress_set_count(uint64_t done_count, uint64_t total_count) {
    progress.done_count = done_count;
    progress.total_count = total_count;
}

void gs_progress_stop(void) {
    if (!progress.thread)
        return;
    g_mutex_lock(&progress.mutex);
    progress.should_stop = true;
    g_cond_signal(&progress.stop_condition);
    g_mutex_unlock(&progress.mutex);
    g_thread_join(g_steal_pointer(&progress.thread));
}
