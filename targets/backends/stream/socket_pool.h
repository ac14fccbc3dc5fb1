/* Opens and closes the client sockets of one TCP channel, without an RST and without exhausting local ports.
 *
 * The kernel answers data for a closed socket with an RST, so a socket is half-closed and read until its EOF.
 * The side that closes first then holds its port in TIME_WAIT for a minute. Linux lets a socket that is bound
 * to that port explicitly replace the entry, if the connection had TCP timestamps. */
#ifndef GS_TARGETS_BACKENDS_STREAM_SOCKET_POOL_H
#define GS_TARGETS_BACKENDS_STREAM_SOCKET_POOL_H

#include "base/vector.h"

#include <glib.h>
#include <netinet/in.h>

typedef struct gs_half_closed_socket {
    int descriptor;
    in_port_t port;     /* in network byte order; 0 if it is not to be reused */
    gint64 deadline_us; /* for further data; 0 until data arrives */
} gs_half_closed_socket;

/* Initialize with {}, and set timeout_us. */
typedef struct gs_socket_pool {
    gint64 timeout_us; /* for which a server may continue to write after the half-close */

    /* Private. */
    GS_VECTOR(gs_half_closed_socket) sockets; /* oldest first */
    GQueue free_ports;                        /* of connections that both sides have closed, oldest first */
} gs_socket_pool;

/* Sets *descriptor to a non-blocking socket, and starts to connect it. Returns 0 or an errno value. */
int gs_socket_pool_connect(gs_socket_pool *pool, const struct sockaddr *address, socklen_t address_size,
                           int *descriptor);
/* Sends a FIN, and takes ownership of `descriptor`. `port` is its local port, or 0 if the server may have
 * closed first: the entry in TIME_WAIT is then the server's. */
void gs_socket_pool_disconnect(gs_socket_pool *pool, int descriptor, in_port_t port);
/* Discards the data of half-closed sockets, and closes those that are finished. Call it during every wait,
 * since a server that is blocked writing to one may serve no other. */
void gs_socket_pool_drain(gs_socket_pool *pool);
/* Waits briefly for the remaining EOFs. */
void gs_socket_pool_free(gs_socket_pool *pool);

#endif
