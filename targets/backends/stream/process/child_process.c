/* Only the parent holds the two ends of `liveness_pipe`. Each end is set to send SIGKILL to the child's
 * process group when the other closes, so the kernel kills the group however the parent exits, even by
 * SIGKILL. */
#include "targets/backends/stream/process/child_process.h"

#include "base/text.h"
#include "targets/command/command_arguments.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The user's own options come last, and so take precedence. */
static void prepend_options(gs_child_process *child, const char *variable, const char *options) {
    g_autofree char *value = g_strjoin(":", options, g_getenv(variable), nullptr);
    child->environment = g_environ_setenv(child->environment, variable, value, TRUE);
}

/* LeakSanitizer attaches to its own process, and fails if that has a tracer already. So it is disabled,
 * unless the user enables it explicitly: then there is no tracer. */
static void configure_sanitizers(gs_child_process *child, const char *command) {
    g_autofree char *settings =
        g_strjoin(" ", command, g_getenv("ASAN_OPTIONS") ?: "", g_getenv("LSAN_OPTIONS"), nullptr);
    child->should_trace = !g_regex_match_simple("detect_leaks=(1|true|yes)", settings, G_REGEX_RAW, 0);
    if (child->should_trace)
        prepend_options(child, "LSAN_OPTIONS", "detect_leaks=0");
    prepend_options(child, "UBSAN_OPTIONS", "print_summary=1:report_error_type=1");
}

bool gs_child_process_init(gs_child_process *child, const char *option_name, const char *command,
                           gs_fault *fault) {
    child->command = gs_text_make_printable(command);
    g_autoptr(GError) error = nullptr;
    if (!(child->arguments = gs_build_command_arguments(command, &error)))
        return gs_fault_set(fault, "%s is not a command: %s", option_name, error->message);
    child->path = g_find_program_in_path(child->arguments[0]);
    if (!child->path) {
        g_autofree char *name = gs_text_make_printable(child->arguments[0]);
        return gs_fault_set(
            fault,
            "the target did not start: there is no program \"%s\"\n"
            "  Likely causes: a misspelling, a missing ./ before it, or a file that is not executable.\n"
            "  See for yourself:  %s",
            name, child->command);
    }
    /* Disables escape sequences in programs that detect a terminal. */
    child->environment = g_environ_setenv(g_get_environ(), "TERM", "dumb", TRUE);
    child->environment = g_environ_setenv(child->environment, "NO_COLOR", "1", TRUE);
    configure_sanitizers(child, command);
    return true;
}

/* Runs before exec, in the leader of the new process group. */
static bool prepare_child(const void *context) {
    const gs_child_process *child = context;
    gs_process_tracer_attach_caller(child->tracer);
    for (int end = 0; end < 2; end++)
        if (fcntl(child->liveness_pipe[end], F_SETOWN, -getpid()) ||
            fcntl(child->liveness_pipe[end], F_SETSIG, SIGKILL) ||
            fcntl(child->liveness_pipe[end], F_SETFL, O_ASYNC))
            return false;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return true;
}

/* Returns an errno value. */
static int spawn_child(gs_child_process *child, const int streams[3]) {
    gs_launch_options options = {.path = child->path,
                                 .arguments = child->arguments,
                                 .environment = child->environment,
                                 .streams = {streams[0], streams[1], streams[2]},
                                 .process_group = GS_NEW_SESSION,
                                 .before_exec = prepare_child,
                                 .context = child};
    return gs_launch_process(&options, &child->pid);
}

static void release_process(gs_child_process *child) {
    child->pid = 0;
    gs_close_descriptor(&child->liveness_pipe[0]);
    gs_close_descriptor(&child->liveness_pipe[1]);
}

bool gs_child_process_start(gs_child_process *child, const int streams[3], gs_fault *fault) {
    assert(!child->pid);
    g_clear_pointer(&child->tracer, gs_process_tracer_destroy);
    if (pipe2(child->liveness_pipe, O_CLOEXEC))
        return gs_fault_set(fault, "cannot create a pipe: %s", g_strerror(errno));
    sigset_t full_mask;
    sigset_t saved_mask;
    sigfillset(&full_mask);
    pthread_sigmask(SIG_SETMASK, &full_mask, &saved_mask);
    child->tracer = gs_process_tracer_create(child->should_trace, &child->source_location_cache, fault);
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    int error = child->tracer ? spawn_child(child, streams) : 0;
    if (child->tracer && !error)
        return true;
    g_clear_pointer(&child->tracer, gs_process_tracer_destroy);
    release_process(child);
    if (error)
        gs_child_process_report_start_failure(
            child, "the target", g_strerror(error), "", 0,
            "a script with no #! line or a missing interpreter, or a limit on processes", fault);
    return false;
}

void gs_child_process_kill(gs_child_process *child) {
    if (!child->pid)
        return;
    gs_process_tracer_stop(child->tracer);
    release_process(child);
}

void gs_child_process_free(gs_child_process *child) {
    gs_child_process_kill(child);
    gs_process_tracer_destroy(child->tracer);
    gs_map_free(&child->source_location_cache);
    g_free(child->path);
    g_free(child->command);
    g_strfreev(child->arguments);
    g_strfreev(child->environment);
}

void gs_child_process_report_start_failure(const gs_child_process *child, const char *process_name,
                                           const char *reason, const char *output, size_t output_size,
                                           const char *causes, gs_fault *fault) {
    enum { MAX_TAIL_BYTES = 600 };
    g_autofree char *tail = gs_text_escape_bytes(output + output_size - MIN(output_size, MAX_TAIL_BYTES),
                                                 MIN(output_size, MAX_TAIL_BYTES));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(tail), "\n", -1);
    g_autoptr(GString) quoted = g_string_new(nullptr);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable_line = gs_text_make_printable(*line);
        g_string_append_printf(quoted, "  | %s\n", printable_line);
    }
    gs_fault_set(fault, "%s did not start: %s\n%s  Likely causes: %s.\n  See for yourself:  %s", process_name,
                 reason, quoted->str, causes, child->command);
}
