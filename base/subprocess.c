#include "base/subprocess.h"

#include "base/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_COUNT = 2, POLL_INTERVAL_MS = 50 };

void gs_append_arguments(GPtrArray *arguments, ...) {
    va_list list;
    va_start(list, arguments);
    for (const char *argument = nullptr; (argument = va_arg(list, const char *));)
        g_ptr_array_add(arguments, g_strdup(argument));
    va_end(list);
}

/* Closes the descriptor at the end of the stream. */
static void read_output(int *descriptor, GString *output) {
    char buffer[4096];
    ssize_t read_size = TEMP_FAILURE_RETRY(read(*descriptor, buffer, sizeof buffer));
    if (read_size > 0)
        g_string_append_len(output, buffer, read_size);
    else
        gs_close_descriptor(descriptor);
}

/* Returns false if cancellation is signalled before both streams end. */
static bool collect_outputs(struct pollfd readers[OUTPUT_COUNT], GString *const outputs[OUTPUT_COUNT],
                            const gs_cancellation *cancellation) {
    while (readers[0].fd >= 0 || readers[1].fd >= 0) {
        if (gs_is_cancelled(cancellation))
            return false;
        if (poll(readers, OUTPUT_COUNT, POLL_INTERVAL_MS) <= 0)
            continue;
        for (int i = 0; i < OUTPUT_COUNT; i++)
            if (readers[i].revents)
                read_output(&readers[i].fd, outputs[i]);
    }
    return true;
}

int gs_capture_subprocess(gs_launch_options options, const gs_cancellation *cancellation,
                          GString *const outputs[2], int *wait_status) {
    int pipes[OUTPUT_COUNT][2] = {{-1, -1}, {-1, -1}};
    int error = 0;
    for (int i = 0; i < OUTPUT_COUNT && !error; i++) {
        if (!outputs[i])
            continue;
        error = pipe2(pipes[i], O_CLOEXEC) == 0 ? 0 : errno;
        options.streams[STDOUT_FILENO + i] = pipes[i][1];
    }
    options.parent_death_signal = SIGKILL;
    pid_t pid = 0;
    if (!error)
        error = gs_launch_process(&options, &pid);
    struct pollfd readers[OUTPUT_COUNT];
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        gs_close_descriptor(&pipes[i][1]);
        readers[i] = (struct pollfd){.fd = pipes[i][0], .events = POLLIN};
    }
    if (pid > 0) {
        bool is_complete = collect_outputs(readers, outputs, cancellation);
        if (!is_complete)
            kill(pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, wait_status, 0));
        if (!is_complete) /* the process may have exited with output unread */
            *wait_status = W_EXITCODE(0, SIGKILL);
    }
    for (int i = 0; i < OUTPUT_COUNT; i++)
        gs_close_descriptor(&readers[i].fd);
    return error;
}

bool gs_run_subprocess(const GPtrArray *arguments, char **output, const char *error_prefix, gs_fault *fault) {
    g_autofree char **argv = g_new0(char *, arguments->len + 1);
    memcpy(argv, arguments->pdata, arguments->len * sizeof *argv);
    g_autoptr(GString) stdout_text = g_string_new(nullptr);
    g_autoptr(GString) stderr_text = g_string_new(nullptr);
    int wait_status = 0;
    int launch_error =
        gs_capture_subprocess((gs_launch_options){.arguments = argv, .streams = {GS_NULL_DESCRIPTOR}},
                              nullptr, (GString *[]){stdout_text, stderr_text}, &wait_status);
    if (launch_error)
        return launch_error == ENOENT
                   ? gs_fault_set(fault, "cannot run %s: %s\n  Install it, or put it on PATH.", argv[0],
                                  g_strerror(launch_error))
                   : gs_fault_set_system_error(fault, launch_error, "cannot run %s", argv[0]);
    g_autoptr(GError) error = nullptr;
    /* A compiler that exits with status 1 quotes the user's source, which may have any text. */
    if (wait_status != 0 && wait_status != W_EXITCODE(1, 0) && gs_is_out_of_memory_message(stderr_text->str))
        return gs_fault_set(fault, "%s ran out of memory\n  " GS_OUT_OF_MEMORY_REMEDY "\n%s", argv[0],
                            g_strchomp(stderr_text->str));
    if (!g_spawn_check_wait_status(wait_status, &error))
        return gs_fault_set(fault, "%s\n%s", error_prefix,
                            stderr_text->len ? g_strchomp(stderr_text->str) : error->message);
    if (output)
        *output = g_string_free(g_steal_pointer(&stdout_text), FALSE);
    return true;
}
