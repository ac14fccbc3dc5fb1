/* A bidirectional byte stream to a system: a program's standard streams, or a TCP connection. The channel
 * owns the system's process tree, if greystate starts it. */
#ifndef GS_TARGETS_BACKENDS_STREAM_CHANNEL_H
#define GS_TARGETS_BACKENDS_STREAM_CHANNEL_H

#include "targets/backends/stream/process/child_process.h"
#include "targets/backends/stream/process/process_failure.h"
#include "targets/backends/stream/process/process_monitor.h"
#include "targets/spec.h"

#include <poll.h>

typedef struct gs_channel gs_channel;

/* Errors are reported with gs_target_set_error. Deadlines use g_get_monotonic_time. */
typedef struct gs_channel_ops {
    /* Starts a session, and the process if necessary. Returns false if the target is stopped, if the process
     * has terminated, or if a server that this channel does not start is unreachable. */
    bool (*open)(gs_channel *channel);
    /* Ends the session. Returns true if received bytes were unread. */
    bool (*close)(gs_channel *channel);
    /* Sends `bytes` until deadline_us. Returns false if the deadline passes or the target is stopped, with
     * bytes unsent and the peer still connected. */
    bool (*send)(gs_channel *channel, const char *bytes, size_t size, gint64 deadline_us);
    /* Waits until deadline_us at most. Returns true if it has appended bytes, or has set is_closed. */
    bool (*receive)(gs_channel *channel, gint64 deadline_us);
    /* Optional: returns true if the system may be buffering its response. After `open` it will not. */
    bool (*disable_buffering)(gs_channel *channel);
    /* Returns the inode of the pipe or socket that the system reads, or 0 if it is unknown. */
    uint64_t (*get_input_inode)(gs_channel *channel);
    /* Returns true if the system has read every byte that was sent. */
    bool (*is_input_consumed)(gs_channel *channel);

    /* The remaining operations are for a channel that has a process. */

    /* Returns true if it could receive every byte that the system has written. */
    bool (*drain_output)(gs_channel *channel);
    /* Appends the recent diagnostic output of the system. */
    void (*read_log)(gs_channel *channel, GString *log);

    /* Reports that the system terminated or hung before its first input. */
    void (*report_start_failure)(gs_channel *channel, const char *reason);
    void (*destroy)(gs_channel *channel);
} gs_channel_ops;

/* The first member of every channel. */
struct gs_channel {
    const gs_channel_ops *ops;
    gs_target *target;
    GString *response;      /* the received bytes; stops growing slightly above GS_MAX_OUTPUT_BYTES */
    GString *stderr_output; /* the tail of standard error; used if `response` is empty */
    gint64 timeout_us;      /* time without data after which a response ends */
    bool is_server;
    bool is_server_shared; /* another instance starts and observes the server */
    bool is_line_based;    /* each message is sent as a line */
    bool is_reusable;      /* the reset line replaces `close` and `open` */
    bool is_closed;        /* either side has closed the connection */
    int connect_error;     /* the errno value of the last attempt to connect, or 0 */

    gs_child_process child; /* its path is NULL if this channel starts no process */
    gs_process_monitor monitor;
    GQueue failures;            /* gs_process_failure, oldest first */
    bool serves_one_connection; /* the server has exited with status 0, so each word gets a new one */

    /* Private. */
    bool has_fatal_failure; /* since the start: further exits are its consequences */
    int last_descendant_signal;
};

/* These return NULL if `spec` is invalid, and start no process or connection. */
gs_channel *gs_stdio_channel_create(const gs_target_spec *spec, gs_target *target, gs_fault *fault);
gs_channel *gs_tcp_channel_create(const gs_target_spec *spec, gs_target *target, gs_fault *fault);
void gs_channel_destroy(gs_channel *channel);

/* Adds new failures to channel->failures, and returns true if that is not empty. Stops the process tree after
 * any failure but that of a transient process. */
bool gs_channel_collect_failures(gs_channel *channel);
/* Like gs_channel_collect_failures, for a sanitizer's report that no observed exit accounts for. */
bool gs_channel_collect_logged_failure(gs_channel *channel);
/* Returns true if a sanitizer has begun a fatal report. */
bool gs_channel_is_sanitizer_reporting(gs_channel *channel);
/* Kills the process tree, if there is one, and collects the failures that preceded that. */
void gs_channel_stop_process(gs_channel *channel);
/* Returns the recent diagnostic output, or else the response, without NUL bytes. Free it with g_free. */
char *gs_channel_read_log(gs_channel *channel);

/* For channel implementations */

/* Initializes the base. spec->timeout_s, if set, overrides default_timeout_s. */
void gs_channel_init(gs_channel *channel, const gs_channel_ops *ops, const gs_target_spec *spec,
                     gs_target *target, double default_timeout_s);
/* Starts channel->child with `streams` as its standard input, output and error. */
bool gs_channel_start_process(gs_channel *channel, const int streams[3]);
/* Calls read once, appends the data to `bytes`, and returns the result of read. */
ssize_t gs_channel_read_bytes(int descriptor, GString *bytes);
/* Writes to a non-blocking descriptor, with the result of `send` above. A socket raises no SIGPIPE. */
bool gs_channel_write_bytes(gs_channel *channel, int descriptor, const char *bytes, size_t size,
                            gint64 deadline_us);
/* Polls until deadline_us, and for GS_POLL_INTERVAL_US at most. Returns the number of ready descriptors, or 0
 * if interrupted by a signal. */
int gs_channel_poll_until(struct pollfd *descriptors, size_t descriptor_count, gint64 deadline_us);

#endif
