#include "base/exit_status.h"

#include <glib.h>
#include <string.h>
#include <sys/wait.h>

char *gs_format_exit_status(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return g_strdup_printf("exit:%d", WEXITSTATUS(wait_status));
    const char *signal_name = sigabbrev_np(WTERMSIG(wait_status));
    return signal_name ? g_strconcat("crash:SIG", signal_name, nullptr)
                       : g_strdup_printf("crash:SIG%d", WTERMSIG(wait_status));
}
