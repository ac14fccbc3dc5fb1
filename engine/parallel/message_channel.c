/* On a socket, a message is an eight-byte size followed by a GVariant of its type and body. */
#include "engine/parallel/message_channel.h"

#include "base/install_prefix.h"
#include "engine/parallel/mpi/transport.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE_TYPE "(uv)"

enum { READ_CHUNK_BYTES = 1 << 16, MPI_POLL_INTERVAL_US = 50 };

struct gs_message_channel {
    int socket_fd; /* -1 under MPI */
    int rank;
    GString *receive_buffer, *send_buffer;
    size_t receive_offset, send_offset;
    bool is_closed;
};

/* Global, because MPI's state is per process. */
static const gs_transport *transport;

void gs_mpi_get_rank(unsigned *rank, unsigned *rank_count) {
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}};
    *rank = 0;
    *rank_count = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(variables) && *rank_count == 1; i++) {
        if (g_getenv(variables[i][0]) && g_getenv(variables[i][1])) {
            *rank = (unsigned)g_ascii_strtoull(g_getenv(variables[i][0]), nullptr, 10);
            *rank_count = (unsigned)g_ascii_strtoull(g_getenv(variables[i][1]), nullptr, 10);
        }
    }
}

bool gs_mpi_initialize(gs_fault *fault) {
    g_autofree char *path = gs_get_install_path("lib/greystate/mpi.so");
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    transport = module ? dlsym(module, GS_TRANSPORT_SYMBOL) : nullptr;
    if (!transport)
        return gs_fault_set(
            fault, "cannot use MPI: %s\n  Install Open MPI, and build greystate with its headers present.",
            dlerror());
    transport->initialize();
    return true;
}

void gs_mpi_finalize(void) {
    if (transport)
        transport->finalize();
    transport = nullptr;
}

gs_message_channel *gs_message_channel_create_for_socket(int socket_fd) {
    gs_message_channel *channel = g_new(gs_message_channel, 1);
    *channel = (gs_message_channel){.socket_fd = socket_fd,
                                    .receive_buffer = g_string_new(nullptr),
                                    .send_buffer = g_string_new(nullptr)};
    return channel;
}

gs_message_channel *gs_message_channel_create_for_rank(unsigned rank) {
    gs_message_channel *channel = gs_message_channel_create_for_socket(-1);
    channel->rank = (int)rank;
    return channel;
}

void gs_message_channel_destroy(gs_message_channel *channel) {
    if (!channel)
        return;
    if (channel->socket_fd >= 0)
        close(channel->socket_fd);
    g_string_free(channel->receive_buffer, TRUE);
    g_string_free(channel->send_buffer, TRUE);
    g_free(channel);
}

bool gs_message_channel_is_closed(const gs_message_channel *channel) {
    return channel->is_closed;
}

size_t gs_message_channel_get_backlog_bytes(const gs_message_channel *channel) {
    return channel->send_buffer->len - channel->send_offset;
}

static void write_pending_bytes(gs_message_channel *channel) {
    while (gs_message_channel_get_backlog_bytes(channel)) {
        ssize_t size = send(channel->socket_fd, channel->send_buffer->str + channel->send_offset,
                            gs_message_channel_get_backlog_bytes(channel), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        channel->send_offset += size < 0 ? gs_message_channel_get_backlog_bytes(channel) : (size_t)size;
    }
    g_string_truncate(channel->send_buffer, 0);
    channel->send_offset = 0;
}

static void release_message(void *message) {
    g_variant_unref(message);
}

void gs_message_channel_send(gs_message_channel *channel, gs_message_type type, GVariant *body) {
    g_autoptr(GVariant) message = g_variant_ref_sink(g_variant_new(MESSAGE_TYPE, type, body));
    uint64_t size = g_variant_get_size(message);
    const char *bytes = g_variant_get_data(message);
    if (channel->socket_fd < 0) {
        transport->send(channel->rank, bytes, size, release_message, g_steal_pointer(&message));
        return;
    }
    g_string_append_len(channel->send_buffer, (const char *)&size, sizeof size);
    g_string_append_len(channel->send_buffer, bytes, (gssize)size);
    write_pending_bytes(channel);
}

/* Returns the size of the first message in receive_buffer, or 0 if it is incomplete. */
static uint64_t get_complete_message_size(const gs_message_channel *channel) {
    uint64_t size = 0;
    size_t buffered_size = channel->receive_buffer->len - channel->receive_offset;
    if (buffered_size >= sizeof size)
        memcpy(&size, channel->receive_buffer->str + channel->receive_offset, sizeof size);
    return buffered_size >= sizeof size && size <= buffered_size - sizeof size ? size : 0;
}

static void *read_socket(gs_message_channel *channel, size_t *size) {
    write_pending_bytes(channel);
    GString *receive_buffer = channel->receive_buffer;
    while (!(*size = get_complete_message_size(channel)) && !channel->is_closed) {
        g_string_erase(receive_buffer, 0, (gssize)channel->receive_offset);
        channel->receive_offset = 0;
        size_t buffered_size = receive_buffer->len;
        g_string_set_size(receive_buffer, buffered_size + READ_CHUNK_BYTES);
        ssize_t received_size =
            recv(channel->socket_fd, receive_buffer->str + buffered_size, READ_CHUNK_BYTES, MSG_DONTWAIT);
        bool should_retry = received_size < 0 && (errno == EAGAIN || errno == EINTR);
        g_string_truncate(receive_buffer, buffered_size + (size_t)MAX(received_size, 0));
        if (should_retry)
            return nullptr;
        channel->is_closed = received_size <= 0;
    }
    if (!*size)
        return nullptr;
    channel->receive_offset += sizeof(uint64_t) + *size;
    return g_memdup2(receive_buffer->str + channel->receive_offset - *size, *size);
}

static void *read_rank(const gs_message_channel *channel, size_t *size) {
    if (!transport->probe(channel->rank, size))
        return nullptr;
    void *bytes = g_malloc(*size);
    transport->receive(channel->rank, bytes, *size);
    return bytes;
}

GVariant *gs_message_channel_receive(gs_message_channel *channel, gs_message_type *type) {
    size_t size = 0;
    void *bytes = channel->socket_fd < 0 ? read_rank(channel, &size) : read_socket(channel, &size);
    if (!bytes)
        return nullptr;
    g_autoptr(GVariant) message = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(MESSAGE_TYPE), bytes, size, FALSE, g_free, bytes));
    g_variant_is_normal_form(message); /* validates once, instead of on every array access */
    GVariant *body = nullptr;
    guint32 type_value = 0;
    g_variant_get(message, MESSAGE_TYPE, &type_value, &body);
    *type = (gs_message_type)type_value;
    return body;
}

void gs_message_channel_wait_any(gs_message_channel *const *channels, size_t channel_count, int timeout_ms) {
    g_autofree struct pollfd *poll_fds = g_new0(struct pollfd, channel_count);
    for (size_t i = 0; i < channel_count; i++) {
        if (channels[i]->socket_fd < 0) {
            g_usleep(MPI_POLL_INTERVAL_US);
            return;
        }
        if (get_complete_message_size(channels[i]))
            return;
        poll_fds[i] =
            (struct pollfd){channels[i]->socket_fd,
                            gs_message_channel_get_backlog_bytes(channels[i]) ? POLLIN | POLLOUT : POLLIN, 0};
    }
    poll(poll_fds, channel_count, timeout_ms);
}

void gs_message_channel_flush(gs_message_channel *channel) {
    for (write_pending_bytes(channel); gs_message_channel_get_backlog_bytes(channel);
         write_pending_bytes(channel))
        poll(&(struct pollfd){channel->socket_fd, POLLOUT, 0}, 1, -1);
}
