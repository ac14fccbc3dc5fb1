#include "tests/support/process.h"

#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct child_process {
    gs_process process;
    int stdout_fd, stderr_fd; /* memfds, which unlike pipes never block the writer */
} child_process;

static char *scratch_directory;
static GPtrArray *owned_strings, *owned_documents, *children;

static void release_document(void *document) {
    json_decref(document);
}

static void release_child(void *data) {
    child_process *child = data;
    if (child->process.status < 0) {
        kill(-child->process.pid, SIGKILL);
        waitpid(child->process.pid, nullptr, 0);
    }
    close(child->stdout_fd);
    close(child->stderr_fd);
    g_free(child);
}

int gs_set_up_scratch_directory(void **state) {
    (void)state;
    owned_strings = g_ptr_array_new_with_free_func(g_free);
    owned_documents = g_ptr_array_new_with_free_func(release_document);
    children = g_ptr_array_new_with_free_func(release_child);
    setenv("XDG_CACHE_HOME", GS_BUILD_DIR "/cache", 1);
    if (!g_str_has_prefix(g_getenv("PATH"), GS_BUILD_DIR "/bin:"))
        setenv("PATH", gs_format_string(GS_BUILD_DIR "/bin:%s", g_getenv("PATH")), 1);
    scratch_directory = g_dir_make_tmp("greystate-test-XXXXXX", nullptr);
    return scratch_directory ? chdir(scratch_directory) : -1;
}

int gs_tear_down_scratch_directory(void **state) {
    (void)state;
    g_ptr_array_unref(children);
    g_ptr_array_unref(owned_documents);
    g_ptr_array_unref(owned_strings);
    if (g_getenv("GS_KEEP_SCRATCH"))
        print_message("kept %s\n", scratch_directory);
    else
        gs_directory_remove(scratch_directory);
    g_free(scratch_directory);
    return chdir(GS_BUILD_DIR);
}

static const char *register_string(char *text) {
    g_ptr_array_add(owned_strings, text);
    return text;
}

const char *gs_format_string(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return register_string(text);
}

void gs_write_bytes(const char *path, const void *bytes, size_t size) {
    gs_fault fault = {};
    if (!gs_directory_create(register_string(g_path_get_dirname(path)), &fault) ||
        !gs_file_write(path, bytes, size, &fault))
        fail_msg("%s", fault.text);
}

void gs_write_text(const char *path, const char *text) {
    gs_write_bytes(path, text, strlen(text));
}

const char *gs_read_text(const char *path) {
    gs_fault fault = {};
    char *text = gs_file_read(path, nullptr, &fault);
    if (!text)
        fail_msg("%s", fault.text);
    return register_string(text);
}

bool gs_path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

json_t *gs_parse_json(const char *text) {
    json_error_t error;
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!document)
        fail_msg("not JSON (%s):\n%s", error.text, text);
    g_ptr_array_add(owned_documents, document);
    return document;
}

json_t *gs_read_json(const char *path) {
    return gs_parse_json(gs_read_text(path));
}

/* A shell that starts its jobs in the background makes them ignore SIGINT, and tests send it. */
static void prepare_child(void *unused) {
    (void)unused;
    setpgid(0, 0);
    signal(SIGINT, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

gs_process *gs_start_process_argv(const char *const *arguments) {
    child_process child = {.process = {.status = -1,
                                       .out = "",
                                       .err = "",
                                       .command = register_string(g_strjoinv(" ", (char **)arguments))},
                           .stdout_fd = memfd_create("out", MFD_CLOEXEC),
                           .stderr_fd = memfd_create("err", MFD_CLOEXEC)};
    require(fcntl(child.stdout_fd, F_SETFL, O_APPEND) == 0 && fcntl(child.stderr_fd, F_SETFL, O_APPEND) == 0);
    GError *error = nullptr;
    if (!g_spawn_async_with_fds(nullptr, (char **)arguments, nullptr,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, nullptr,
                                &child.process.pid, -1, child.stdout_fd, child.stderr_fd, &error))
        fail_msg("%s", error->message);
    child_process *registered_child = g_memdup2(&child, sizeof child);
    g_ptr_array_add(children, registered_child);
    return &registered_child->process;
}

static const char *read_captured_output(int fd, const char *previous_text) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *text = nullptr;
    require(g_file_get_contents(path, &text, nullptr, nullptr));
    return g_str_equal(text, previous_text) ? previous_text : register_string(g_steal_pointer(&text));
}

bool gs_is_process_running(gs_process *process) {
    int wait_status = 0;
    if (process->status < 0 && waitpid(process->pid, &wait_status, WNOHANG) == process->pid)
        process->status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
    process->out = read_captured_output(((child_process *)process)->stdout_fd, process->out);
    process->err = read_captured_output(((child_process *)process)->stderr_fd, process->err);
    return process->status < 0;
}

void gs_sleep_before_retry(gint64 start_time_us, const char *condition_text) {
    gint64 elapsed_us = g_get_monotonic_time() - start_time_us;
    if (elapsed_us > (gint64)GS_TEST_TIMEOUT_S * G_USEC_PER_SEC) {
        for (guint i = 0; children && i < children->len; i++) {
            gs_process *process = children->pdata[i];
            gs_is_process_running(process);
            fprintf(stderr, "%s (status %d):\n%s%s", process->command, process->status, process->out,
                    process->err);
        }
        fail_msg("gave up waiting for %s", condition_text);
    }
    g_usleep((gulong)CLAMP(elapsed_us / 8, 500, 50000));
}

gs_process *gs_wait_for_exit(gs_process *process) {
    gs_wait_until(!gs_is_process_running(process));
    return process;
}

gs_process *gs_expect_status(gs_process *process, int expected_status) {
    if (gs_wait_for_exit(process)->status != expected_status) {
        fprintf(stderr, "%s%s", process->out, process->err);
        fail_msg("status %d, not %d, from: %s", process->status, expected_status, process->command);
    }
    return process;
}

void gs_expect_error(gs_process *process, const char *message) {
    assert_contains(gs_expect_status(process, 2)->err, message);
}
