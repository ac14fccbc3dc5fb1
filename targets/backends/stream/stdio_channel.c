/* The channel to a program's standard streams.
 *
 * Standard output is a pipe, which is fast, as long as the program responds to every input with a complete
 * line. Anything less may mean that its C library or interpreter is buffering the output, as they do when it
 * is not a terminal. From then on, standard output is a pseudo-terminal. */
#include "base/libc/limits.h"
#include "targets/backends/stream/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

typedef struct stdio_channel {
    gs_channel base;
    int stdin_pipe[2]; /* the read end stays open, so that a write after exit raises no SIGPIPE */
    int stdout_descriptor, stderr_descriptor;
    uint64_t stdin_inode;
    bool use_terminal;
} stdio_channel;

static void close_streams(stdio_channel *self) {
    gs_close_descriptor(&self->stdin_pipe[0]);
    gs_close_descriptor(&self->stdin_pipe[1]);
    gs_close_descriptor(&self->stdout_descriptor);
    gs_close_descriptor(&self->stderr_descriptor);
}

/* Like pipe2, but opens a pseudo-terminal in raw mode. */
static int open_terminal(int descriptors[2]) {
    enum { FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC };
    char terminal_path[64];
    struct termios attributes;
    if ((descriptors[0] = posix_openpt(FLAGS)) < 0 || unlockpt(descriptors[0]) ||
        ptsname_r(descriptors[0], terminal_path, sizeof terminal_path) ||
        (descriptors[1] = open(terminal_path, FLAGS)) < 0 || tcgetattr(descriptors[1], &attributes))
        return -1;
    cfmakeraw(&attributes);
    return tcsetattr(descriptors[1], TCSANOW, &attributes);
}

static bool start_program(gs_channel *channel) {
    stdio_channel *self = (stdio_channel *)channel;
    close_streams(self);
    int stdout_pipe[2] = {-1, -1};
    int stderr_pipe[2] = {-1, -1};
    struct stat stdin_status = {};
    bool has_started = false;
    if (pipe2(self->stdin_pipe, O_CLOEXEC) || pipe2(stderr_pipe, O_CLOEXEC) ||
        (self->use_terminal ? open_terminal(stdout_pipe) : pipe2(stdout_pipe, O_CLOEXEC)) ||
        fcntl(self->stdin_pipe[1], F_SETFL, O_NONBLOCK) || fstat(self->stdin_pipe[0], &stdin_status))
        gs_target_set_error(channel->target, "cannot create the program's pipes or terminal: %s",
                            g_strerror(errno));
    else
        has_started =
            gs_channel_start_process(channel, (int[]){self->stdin_pipe[0], stdout_pipe[1], stderr_pipe[1]});
    gs_close_descriptor(&stdout_pipe[1]);
    gs_close_descriptor(&stderr_pipe[1]);
    self->stdout_descriptor = stdout_pipe[0];
    self->stderr_descriptor = stderr_pipe[0];
    self->stdin_inode = stdin_status.st_ino;
    channel->is_closed = !has_started;
    return has_started;
}

static bool send_bytes(gs_channel *channel, const char *bytes, size_t size, gint64 deadline_us) {
    return gs_channel_write_bytes(channel, ((stdio_channel *)channel)->stdin_pipe[1], bytes, size,
                                  deadline_us);
}

/* Closes a stream at EOF. */
static bool receive_bytes(gs_channel *channel, gint64 deadline_us) {
    stdio_channel *self = (stdio_channel *)channel;
    struct pollfd streams[] = {{self->stdout_descriptor, POLLIN, 0}, {self->stderr_descriptor, POLLIN, 0}};
    gs_channel_poll_until(streams, 2, deadline_us);
    if (streams[0].revents && gs_channel_read_bytes(self->stdout_descriptor, channel->response) <= 0)
        gs_close_descriptor(&self->stdout_descriptor);
    /* A crash report is at the end of standard error. */
    if (channel->stderr_output->len > GS_MAX_OUTPUT_BYTES && streams[1].revents) {
        g_string_erase(channel->stderr_output, 0,
                       (gssize)(channel->stderr_output->len - GS_MAX_OUTPUT_BYTES));
    }
    if (streams[1].revents && gs_channel_read_bytes(self->stderr_descriptor, channel->stderr_output) <= 0)
        gs_close_descriptor(&self->stderr_descriptor);
    return (streams[0].revents && self->stdout_descriptor >= 0) ||
           (streams[1].revents && self->stderr_descriptor >= 0);
}

static bool drain_output(gs_channel *channel) {
    enum { MAX_READ_COUNT = 64 }; /* exceeds a pipe's capacity; a descendant may never stop */
    for (int read_count = 0; read_count < MAX_READ_COUNT; read_count++)
        if (!receive_bytes(channel, 0))
            return true;
    return false;
}

static bool stop_program(gs_channel *channel) {
    size_t response_size = channel->response->len;
    gs_channel_stop_process(channel);
    drain_output(channel);
    channel->is_closed = true;
    return channel->response->len > response_size;
}

static bool disable_buffering(gs_channel *channel) {
    stdio_channel *self = (stdio_channel *)channel;
    const GString *response = channel->response;
    if (self->use_terminal || (response->len && response->str[response->len - 1] == '\n'))
        return false;
    return self->use_terminal = true;
}

static uint64_t get_input_inode(gs_channel *channel) {
    return ((stdio_channel *)channel)->stdin_inode;
}

static bool is_input_consumed(gs_channel *channel) {
    int unread_size = 0;
    return ioctl(((stdio_channel *)channel)->stdin_pipe[0], FIONREAD, &unread_size) == 0 && unread_size == 0;
}

static void read_log(gs_channel *channel, GString *log) {
    drain_output(channel);
    g_string_append_len(log, channel->stderr_output->str, (gssize)channel->stderr_output->len);
}

static void report_start_failure(gs_channel *channel, const char *reason) {
    g_autofree char *log = gs_channel_read_log(channel);
    gs_fault fault = {};
    gs_child_process_report_start_failure(
        &channel->child, "the target", reason, log, strlen(log),
        "wrong arguments, a missing file or library, or a program that does not read its\n  standard input",
        &fault);
    gs_target_set_error(channel->target, "%s", fault.text);
}

static void destroy_channel(gs_channel *channel) {
    close_streams((stdio_channel *)channel);
    g_free(channel);
}

gs_channel *gs_stdio_channel_create(const gs_target_spec *spec, gs_target *target, gs_fault *fault) {
    static const gs_channel_ops ops = {.open = start_program,
                                       .close = stop_program,
                                       .send = send_bytes,
                                       .receive = receive_bytes,
                                       .disable_buffering = disable_buffering,
                                       .get_input_inode = get_input_inode,
                                       .is_input_consumed = is_input_consumed,
                                       .drain_output = drain_output,
                                       .read_log = read_log,
                                       .report_start_failure = report_start_failure,
                                       .destroy = destroy_channel};
    stdio_channel *self = g_new(stdio_channel, 1);
    *self = (stdio_channel){.stdin_pipe = {-1, -1}, .stdout_descriptor = -1, .stderr_descriptor = -1};
    gs_channel_init(&self->base, &ops, spec, target, 0.3);
    self->base.is_line_based = true;
    self->base.is_reusable = spec->reset_line && !spec->use_fresh_process;
    if (gs_child_process_init(&self->base.child, "--exec", spec->exec_command, fault))
        return &self->base;
    gs_channel_destroy(&self->base);
    return nullptr;
}
