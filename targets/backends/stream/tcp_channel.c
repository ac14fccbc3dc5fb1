/* The channel to a TCP server. Starts and restarts the server if its command is given. */
#include "base/libc/limits.h"
#include "base/text.h"
#include "targets/backends/stream/channel.h"
#include "targets/backends/stream/peer_socket.h"
#include "targets/backends/stream/socket_pool.h"
#include "targets/input_list.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    START_TIMEOUT_US = 20 * G_USEC_PER_SEC, /* for a server to listen, after a start or restart */
    CONNECT_TIMEOUT_US = 10 * G_USEC_PER_SEC,
    TIME_WAIT_TIMEOUT_US = 70 * G_USEC_PER_SEC, /* exceeds the kernel's TCP_TIMEWAIT_LEN */
    MIN_BACKOFF_US = 50,
};

typedef struct tcp_channel {
    gs_channel base;
    char *endpoint; /* HOST:PORT, made printable */
    struct addrinfo *addresses;
    const struct addrinfo *reached_address; /* the last that accepted a connection */
    gs_socket_pool socket_pool;
    bool use_fresh_process;
    bool has_connected; /* at least once */
    int log_descriptor; /* the server's standard output and error; -1 if it is not started here */
    int netlink_descriptor;

    /* The current connection. */
    int socket;
    struct sockaddr_storage local_address;
    const struct sockaddr *peer_address;
    uint64_t peer_inode, sent_byte_count, received_byte_count;
    bool should_acknowledge; /* data was received, and nothing has been sent since */
} tcp_channel;

static bool query_peer(const tcp_channel *self, gs_peer_socket *peer) {
    return self->netlink_descriptor >= 0 && self->socket >= 0 &&
           gs_peer_socket_query(self->netlink_descriptor, (const struct sockaddr *)&self->local_address,
                                self->peer_address, peer);
}

/* Closes the socket with an RST, which leaves neither side in TIME_WAIT. */
static void abort_socket(tcp_channel *self) {
    setsockopt(self->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    gs_close_descriptor(&self->socket);
}

/* A socket that the server has closed first would enter TIME_WAIT, and a restarted server could not bind its
 * port without SO_REUSEADDR. An RST prevents that, and no process has a descriptor to observe it with. */
static bool should_reset_peer(const tcp_channel *self) {
    gs_peer_socket peer;
    return (self->base.child.path || self->base.is_server_shared) && query_peer(self, &peer) &&
           peer.inode == 0;
}

static bool close_connection(gs_channel *channel) {
    tcp_channel *self = (tcp_channel *)channel;
    if (self->socket < 0)
        return false;
    ssize_t unread_size = channel->is_closed ? 0 : recv(self->socket, &(char){}, 1, MSG_PEEK);
    in_port_t port = ((const struct sockaddr_in *)&self->local_address)->sin_port; /* likewise in IPv6 */
    if (unread_size >= 0 && should_reset_peer(self))
        abort_socket(self);
    else if (unread_size == 0)
        close(self->socket);
    else
        gs_socket_pool_disconnect(&self->socket_pool, self->socket, unread_size > 0 ? 0 : port);
    self->socket = -1;
    channel->is_closed = true;
    return unread_size > 0;
}

/* While nothing listens on the destination port, the kernel may assign it as the socket's source port. */
static bool is_self_connection(const tcp_channel *self, const struct addrinfo *address) {
    return memcmp(&self->local_address, address->ai_addr, address->ai_addrlen) == 0;
}

/* If an address that was reachable is not available, all local ports are in TIME_WAIT. */
static int begin_connection(tcp_channel *self, const struct addrinfo *address) {
    for (gint64 deadline_us = g_get_monotonic_time() + TIME_WAIT_TIMEOUT_US;; g_usleep(GS_POLL_INTERVAL_US)) {
        int error =
            gs_socket_pool_connect(&self->socket_pool, address->ai_addr, address->ai_addrlen, &self->socket);
        if (error != EADDRNOTAVAIL || address != self->reached_address ||
            g_get_monotonic_time() >= deadline_us || !gs_target_poll(self->base.target))
            return error;
        gs_close_descriptor(&self->socket);
    }
}

static int connect_to_address(tcp_channel *self, const struct addrinfo *address) {
    self->peer_address = address->ai_addr;
    int error = begin_connection(self, address);
    if (error)
        return error;
    gint64 deadline_us = g_get_monotonic_time() + CONNECT_TIMEOUT_US;
    while (!gs_channel_poll_until(&(struct pollfd){self->socket, POLLOUT, 0}, 1, deadline_us))
        if (g_get_monotonic_time() >= deadline_us || !gs_target_poll(self->base.target))
            return ETIMEDOUT;
    getsockopt(self->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    getsockname(self->socket, (struct sockaddr *)&self->local_address,
                &(socklen_t){sizeof self->local_address});
    return !error && is_self_connection(self, address) ? ECONNREFUSED : error;
}

/* Returns an errno value. */
static int connect_to_server(tcp_channel *self) {
    int error = EADDRNOTAVAIL;
    for (const struct addrinfo *address = self->addresses;
         address && error && !gs_target_is_stopped(self->base.target); address = address->ai_next)
        if ((error = connect_to_address(self, address)))
            abort_socket(self);
        else
            self->reached_address = address;
    self->base.is_closed = error != 0;
    return self->base.connect_error = error;
}

static void read_log(gs_channel *channel, GString *log) {
    tcp_channel *self = (tcp_channel *)channel;
    off_t log_size = lseek(self->log_descriptor, 0, SEEK_END);
    if (log_size <= 0)
        return;
    g_string_set_size(log, (size_t)MIN(log_size, GS_MAX_OUTPUT_BYTES));
    ssize_t size = pread(self->log_descriptor, log->str, log->len, log_size - (off_t)log->len);
    g_string_truncate(log, (size_t)MAX(size, 0));
}

static void report_start_failure(gs_channel *channel, const char *reason) {
    tcp_channel *self = (tcp_channel *)channel;
    if (!channel->child.path) {
        gs_target_set_error(
            channel->target,
            "the server at %s did not start a session: %s\n"
            "  Likely causes: it is not running (--server COMMAND would start it), it has crashed, or it\n"
            "  listens on another port or address.\n"
            "  List the listening sockets on its machine:  ss -ltnp",
            self->endpoint, reason);
        return;
    }
    g_autofree char *log = gs_channel_read_log(channel);
    gs_fault fault = {};
    gs_child_process_report_start_failure(
        &channel->child, "the server", reason, log, strlen(log),
        "wrong arguments, another port than that of --connect, or a server that puts itself\n  in "
        "the background",
        &fault);
    gs_target_set_error(channel->target, "%s", fault.text);
}

static bool is_port_in_use(const tcp_channel *self) {
    bool is_in_use = false;
    for (const struct addrinfo *address = self->addresses; address && !is_in_use;
         address = address->ai_next) {
        int probe = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        is_in_use = probe >= 0 && bind(probe, address->ai_addr, address->ai_addrlen) && errno == EADDRINUSE;
        gs_close_descriptor(&probe);
    }
    return is_in_use;
}

/* For a server that has exited before it listened. Returns true if it may have failed to bind because of
 * sockets in TIME_WAIT, and those have now expired. */
static bool wait_for_free_port(tcp_channel *self) {
    gs_channel *channel = &self->base;
    const gs_process_failure *failure = g_queue_peek_head(&channel->failures);
    bool is_bind_error =
        failure && (strstr(failure->report, "already in use") || (self->has_connected && !failure->is_crash));
    if (!is_bind_error || !is_port_in_use(self))
        return false;
    gs_process_failure *bind_failure = g_queue_pop_head(&channel->failures);
    gint64 deadline_us = g_get_monotonic_time() + TIME_WAIT_TIMEOUT_US;
    bool is_expired = false;
    while (is_port_in_use(self) && gs_target_poll(channel->target) &&
           !(is_expired = g_get_monotonic_time() >= deadline_us))
        g_usleep(GS_POLL_INTERVAL_US);
    gs_process_failure_destroy(bind_failure);
    if (is_expired)
        report_start_failure(channel, g_strerror(EADDRINUSE));
    return !gs_target_is_stopped(channel->target);
}

static bool clear_log(tcp_channel *self) {
    if (ftruncate(self->log_descriptor, 0))
        gs_target_set_error(self->base.target, "cannot truncate the server's log file: %s",
                            g_strerror(errno));
    return !gs_target_is_stopped(self->base.target);
}

static bool start_server(tcp_channel *self) {
    if (!self->has_connected && connect_to_server(self) == 0) {
        close_connection(&self->base);
        gs_target_set_error(self->base.target,
                            "something already listens at %s\n  Stop it (ss -ltnp names it), or leave out "
                            "--server to learn it.",
                            self->endpoint);
    }
    if (!clear_log(self))
        return false;
    int null_descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool has_started = gs_channel_start_process(
        &self->base, (int[]){null_descriptor, self->log_descriptor, self->log_descriptor});
    gs_close_descriptor(&null_descriptor);
    return has_started;
}

/* Returns false if the server has terminated or is not started here, and after an error. */
static bool connect_with_retries(tcp_channel *self) {
    gs_channel *channel = &self->base;
    gint64 deadline_us = g_get_monotonic_time() + START_TIMEOUT_US;
    for (gint64 backoff_us = MIN_BACKOFF_US;;
         backoff_us = MIN(backoff_us + backoff_us / 2, GS_POLL_INTERVAL_US)) {
        int error = connect_to_server(self);
        if (!error)
            return true;
        gs_channel_collect_failures(channel);
        if (!gs_target_poll(channel->target) || !channel->child.pid)
            return false;
        if (g_get_monotonic_time() >= deadline_us) {
            report_start_failure(channel, g_strerror(error));
            return false;
        }
        g_usleep((gulong)backoff_us);
    }
}

static bool open_connection(gs_channel *channel) {
    tcp_channel *self = (tcp_channel *)channel;
    if (self->use_fresh_process || channel->serves_one_connection)
        gs_channel_stop_process(channel);
    if (gs_channel_collect_failures(channel))
        return false;
    bool should_start = channel->child.path && !channel->child.pid;
    if (channel->child.path && !(should_start ? start_server(self) : clear_log(self)))
        return false;
    if (!connect_with_retries(self) &&
        !(should_start && wait_for_free_port(self) && start_server(self) && connect_with_retries(self)))
        return false;
    if (channel->child.pid)
        gs_process_tracer_mark_ready(channel->child.tracer);
    self->peer_inode = self->sent_byte_count = self->received_byte_count = 0;
    self->should_acknowledge = false;
    return self->has_connected = true;
}

static bool send_bytes(gs_channel *channel, const char *bytes, size_t size, gint64 deadline_us) {
    tcp_channel *self = (tcp_channel *)channel;
    self->should_acknowledge = false;
    self->sent_byte_count += size;
    return gs_channel_write_bytes(channel, self->socket, bytes, size, deadline_us);
}

static bool receive_bytes(gs_channel *channel, gint64 deadline_us) {
    tcp_channel *self = (tcp_channel *)channel;
    /* Under Nagle's algorithm the rest of a response is delayed until the first part is acknowledged. */
    if (self->should_acknowledge && !channel->is_closed)
        setsockopt(self->socket, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    self->should_acknowledge = false;
    if (!gs_channel_poll_until(&(struct pollfd){channel->is_closed ? -1 : self->socket, POLLIN, 0}, 1,
                               deadline_us)) {
        gs_socket_pool_drain(&self->socket_pool);
        return false;
    }
    ssize_t size = gs_channel_read_bytes(self->socket, channel->response);
    if (size < 0 && errno == EAGAIN)
        return false;
    self->received_byte_count += (uint64_t)MAX(size, 0);
    self->should_acknowledge = size > 0;
    channel->is_closed = size <= 0;
    return true;
}

static uint64_t get_input_inode(gs_channel *channel) {
    tcp_channel *self = (tcp_channel *)channel;
    gs_peer_socket peer;
    if (!self->peer_inode && query_peer(self, &peer))
        self->peer_inode = peer.inode;
    return self->peer_inode;
}

static bool is_input_consumed(gs_channel *channel) {
    tcp_channel *self = (tcp_channel *)channel;
    gs_peer_socket peer;
    return query_peer(self, &peer) && peer.read_byte_count == self->sent_byte_count;
}

static bool drain_output(gs_channel *channel) {
    tcp_channel *self = (tcp_channel *)channel;
    gs_peer_socket peer;
    if (!query_peer(self, &peer))
        return false;
    while (self->received_byte_count < peer.written_byte_count && receive_bytes(channel, 0))
        continue;
    return self->received_byte_count == peer.written_byte_count && !channel->is_closed;
}

static void destroy_channel(gs_channel *channel) {
    tcp_channel *self = (tcp_channel *)channel;
    close_connection(channel);
    gs_socket_pool_free(&self->socket_pool);
    gs_close_descriptor(&self->log_descriptor);
    gs_close_descriptor(&self->netlink_descriptor);
    if (self->addresses)
        freeaddrinfo(self->addresses);
    g_free(self->endpoint);
    g_free(self);
}

static bool resolve_endpoint(tcp_channel *self, const char *endpoint, gs_fault *fault) {
    const char *colon = strrchr(endpoint, ':');
    if (!colon || colon == endpoint || strstr(endpoint, "://") ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 1, 65535, nullptr, nullptr))
        return gs_fault_set(fault,
                            "--connect takes HOST:PORT, such as 127.0.0.1:2121 or [::1]:2121, not \"%s\"",
                            self->endpoint);
    size_t bracket_length = endpoint[0] == '[' && colon[-1] == ']';
    g_autofree char *host =
        g_strndup(endpoint + bracket_length, (size_t)(colon - endpoint) - 2 * bracket_length);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int error = getaddrinfo(host, colon + 1, &hints, &self->addresses);
    return !error || gs_fault_set(fault, "cannot resolve the host of --connect %s: %s", self->endpoint,
                                  gai_strerror(error));
}

static bool prepare_server(tcp_channel *self, const char *command, gs_fault *fault) {
    self->log_descriptor = memfd_create("server", MFD_CLOEXEC);
    if (self->log_descriptor < 0 || fcntl(self->log_descriptor, F_SETFL, O_APPEND))
        return gs_fault_set(fault, "cannot create the server's log file: %s", g_strerror(errno));
    return gs_child_process_init(&self->base.child, "--server", command, fault);
}

gs_channel *gs_tcp_channel_create(const gs_target_spec *spec, gs_target *target, gs_fault *fault) {
    static const gs_channel_ops ops = {.open = open_connection,
                                       .close = close_connection,
                                       .send = send_bytes,
                                       .receive = receive_bytes,
                                       .get_input_inode = get_input_inode,
                                       .is_input_consumed = is_input_consumed,
                                       .drain_output = drain_output,
                                       .read_log = read_log,
                                       .report_start_failure = report_start_failure,
                                       .destroy = destroy_channel};
    tcp_channel *self = g_new(tcp_channel, 1);
    *self = (tcp_channel){.endpoint = gs_text_make_printable(spec->connect_address),
                          .use_fresh_process = spec->use_fresh_process,
                          .log_descriptor = -1,
                          .netlink_descriptor = gs_peer_socket_open_netlink(),
                          .socket = -1};
    gs_channel_init(&self->base, &ops, spec, target, 0.1);
    self->socket_pool.timeout_us = self->base.timeout_us;
    self->base.is_server = true;
    self->base.is_server_shared = spec->server_command && spec->is_server_shared;
    self->base.is_line_based = gs_alphabet_is_line_based(target->alphabet);
    if (resolve_endpoint(self, spec->connect_address, fault) &&
        (!spec->server_command || spec->is_server_shared ||
         prepare_server(self, spec->server_command, fault)))
        return &self->base;
    gs_channel_destroy(&self->base);
    return nullptr;
}
