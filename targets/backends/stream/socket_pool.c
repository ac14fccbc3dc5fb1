#include "targets/backends/stream/socket_pool.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    MAX_HALF_CLOSED_COUNT = 32, /* a server may never close its side */
    MIN_FREE_PORT_COUNT = 16,   /* so that a server does not see one port in consecutive connections */
    MAX_READ_COUNT = 256,       /* for one socket in one call; a server may never stop writing */
    MAX_FINAL_WAIT_US = 150'000,
};

static bool bind_port(int descriptor, sa_family_t family, in_port_t port) {
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = port};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = port};
    return family == AF_INET6 ? bind(descriptor, (struct sockaddr *)&ipv6, sizeof ipv6) == 0
                              : bind(descriptor, (struct sockaddr *)&ipv4, sizeof ipv4) == 0;
}

int gs_socket_pool_connect(gs_socket_pool *pool, const struct sockaddr *address, socklen_t address_size,
                           int *descriptor) {
    gs_socket_pool_drain(pool);
    for (;; close(*descriptor)) {
        if ((*descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0)
            return errno;
        setsockopt(*descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        bool is_bound = pool->free_ports.length > MIN_FREE_PORT_COUNT &&
                        bind_port(*descriptor, address->sa_family,
                                  (in_port_t)GPOINTER_TO_UINT(g_queue_pop_head(&pool->free_ports)));
        if (connect(*descriptor, address, address_size) == 0 || errno == EINPROGRESS)
            return 0;
        if (!is_bound || errno != EADDRNOTAVAIL)
            return errno;
    }
}

/* Returns true at the EOF, after an error, and if the server writes for longer than pool->timeout_us. */
static bool drain_socket(gs_socket_pool *pool, gs_half_closed_socket *entry) {
    char buffer[1 << 14];
    ssize_t size = 1;
    bool has_data = false;
    for (int read_count = 0; read_count < MAX_READ_COUNT && size > 0; read_count++)
        has_data |= (size = recv(entry->descriptor, buffer, sizeof buffer, 0)) > 0;
    if (size == 0 && entry->port)
        g_queue_push_tail(&pool->free_ports, GUINT_TO_POINTER(entry->port));
    if (size == 0 || (size < 0 && errno != EAGAIN))
        return true;
    if (!has_data)
        return false;
    gint64 now_us = g_get_monotonic_time();
    entry->deadline_us = entry->deadline_us ?: now_us + pool->timeout_us;
    return now_us >= entry->deadline_us;
}

void gs_socket_pool_drain(gs_socket_pool *pool) {
    size_t kept_count = 0;
    for (size_t i = 0; i < pool->sockets.count; i++) {
        if (drain_socket(pool, &pool->sockets.at[i]) || pool->sockets.count - i > MAX_HALF_CLOSED_COUNT)
            close(pool->sockets.at[i].descriptor);
        else
            pool->sockets.at[kept_count++] = pool->sockets.at[i];
    }
    pool->sockets.count = kept_count;
}

void gs_socket_pool_disconnect(gs_socket_pool *pool, int descriptor, in_port_t port) {
    shutdown(descriptor, SHUT_WR);
    gs_push(pool->sockets, ((gs_half_closed_socket){.descriptor = descriptor, .port = port}));
}

void gs_socket_pool_free(gs_socket_pool *pool) {
    gint64 deadline_us = g_get_monotonic_time() + MIN(pool->timeout_us, MAX_FINAL_WAIT_US);
    while (pool->sockets.count && g_get_monotonic_time() < deadline_us) {
        poll(&(struct pollfd){pool->sockets.at[0].descriptor, POLLIN, 0}, 1, 1);
        gs_socket_pool_drain(pool);
    }
    while (pool->sockets.count)
        close(gs_pop(pool->sockets).descriptor);
    gs_release(pool->sockets);
    g_queue_clear(&pool->free_ports);
}
