/* The hidden command by which a learner starts its workers. */
#include "engine/parallel/worker.h"
#include "cli/command.h"
#include "engine/parallel/worker_pool.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

static int execute_worker_command(const gs_arguments *arguments, gs_fault *fault) {
    (void)arguments;
    if (fcntl(GS_WORKER_SOCKET_FD, F_SETFD, FD_CLOEXEC) != 0) {
        gs_fault_set(fault, "`greystate worker` is only for `greystate learn --jobs N` to start");
        return GS_EXIT_ERROR;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    g_autoptr(gs_message_channel) learner_channel = gs_message_channel_create_for_socket(GS_WORKER_SOCKET_FD);
    gs_worker_run_loop(learner_channel);
    return GS_EXIT_SUCCESS;
}

static const gs_command command = {.name = "worker", .usage = "", .run = execute_worker_command};
GS_REGISTER_COMMAND(command);
