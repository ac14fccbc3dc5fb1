/* The state of the other end of a TCP connection on this machine, from sock_diag(7). */
#ifndef GS_TARGETS_BACKENDS_STREAM_PEER_SOCKET_H
#define GS_TARGETS_BACKENDS_STREAM_PEER_SOCKET_H

#include <stdint.h>
#include <sys/socket.h>

typedef struct gs_peer_socket {
    uint64_t inode;              /* 0 before it is accepted, and after its last descriptor is closed */
    uint64_t read_byte_count;    /* read by its owner */
    uint64_t written_byte_count; /* written by its owner, sent or not; a FIN counts as one */
} gs_peer_socket;

/* Returns a descriptor for gs_peer_socket_query, or -1. */
int gs_peer_socket_open_netlink(void);
/* Returns false if the kernel has no such connection, or does not report it. */
bool gs_peer_socket_query(int netlink_descriptor, const struct sockaddr *local_address,
                          const struct sockaddr *peer_address, gs_peer_socket *peer);

#endif
