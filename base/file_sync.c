#include "base/file_sync.h"

#include "base/process_launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_INTERVAL_MS = 20 };

static void *reap_child(void *pid) {
    waitpid(GPOINTER_TO_INT(pid), nullptr, 0);
    return nullptr;
}

/* The child exits only after its fsync returns, so a detached thread, which takes no signals, waits for it.
 */
static void terminate_child(pid_t pid) {
    kill(pid, SIGKILL);
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &all_signals);
    pthread_t thread;
    pthread_create(&thread, &attributes, reap_child, GINT_TO_POINTER(pid));
    pthread_attr_destroy(&attributes);
}

/* exit_descriptor is a pipe that only the child has open for writing. */
static bool wait_for_success(pid_t pid, int exit_descriptor, const gs_cancellation *cancellation) {
    while (poll(&(struct pollfd){.fd = exit_descriptor}, 1, POLL_INTERVAL_MS) <= 0)
        if (gs_is_cancelled(cancellation)) {
            terminate_child(pid);
            return false;
        }
    int wait_status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid, &wait_status, 0));
    return wait_status == 0;
}

bool gs_sync_files(const char *const *paths, const gs_cancellation *cancellation) {
    int exit_pipe[2];
    if (gs_is_cancelled(cancellation) || pipe2(exit_pipe, O_CLOEXEC) != 0)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/sync", "--", nullptr);
    g_strv_builder_addv(builder, (const char **)paths);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    gs_launch_options options = {.arguments = arguments,
                                 .streams = {GS_NULL_DESCRIPTOR, GS_NULL_DESCRIPTOR, GS_NULL_DESCRIPTOR},
                                 .extra_descriptor = &exit_pipe[1],
                                 .parent_death_signal = SIGKILL};
    pid_t pid = 0;
    int error = gs_launch_process(&options, &pid);
    close(exit_pipe[1]);
    bool is_synced = !error && wait_for_success(pid, exit_pipe[0], cancellation);
    close(exit_pipe[0]);
    return is_synced;
}
