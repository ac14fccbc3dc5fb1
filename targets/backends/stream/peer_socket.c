#include "targets/backends/stream/peer_socket.h"

#include <netinet/in.h>

#include <glib.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <string.h>

int gs_peer_socket_open_netlink(void) {
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
}

static void copy_endpoint(const struct sockaddr *address, __be32 host[4], __be16 *port) {
    const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
    *port = ipv4->sin_port;
    if (address->sa_family == AF_INET6)
        memcpy(host, &ipv6->sin6_addr, sizeof ipv6->sin6_addr);
    else
        host[0] = ipv4->sin_addr.s_addr;
}

/* Without an exact match, the kernel returns the listening socket, which has no destination port. */
static bool parse_reply(struct nlmsghdr *header, gs_peer_socket *peer) {
    const struct inet_diag_msg *message = NLMSG_DATA(header);
    if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY || !message->id.idiag_dport)
        return false;
    struct tcp_info info = {};
    size_t remaining_size = NLMSG_PAYLOAD(header, sizeof *message);
    for (struct rtattr *attribute = (struct rtattr *)(message + 1); RTA_OK(attribute, remaining_size);
         attribute = RTA_NEXT(attribute, remaining_size))
        if (attribute->rta_type == INET_DIAG_INFO)
            memcpy(&info, RTA_DATA(attribute), MIN(RTA_PAYLOAD(attribute), sizeof info));
    *peer = (gs_peer_socket){.inode = message->idiag_inode,
                             .read_byte_count = info.tcpi_bytes_received - message->idiag_rqueue,
                             .written_byte_count = info.tcpi_bytes_acked + message->idiag_wqueue};
    return true;
}

bool gs_peer_socket_query(int netlink_descriptor, const struct sockaddr *local_address,
                          const struct sockaddr *peer_address, gs_peer_socket *peer) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = (uint8_t)peer_address->sa_family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_ext = 1 << (INET_DIAG_INFO - 1),
         .idiag_states = ~0U,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    copy_endpoint(peer_address, request.body.id.idiag_src, &request.body.id.idiag_sport);
    copy_endpoint(local_address, request.body.id.idiag_dst, &request.body.id.idiag_dport);
    alignas(struct nlmsghdr) char reply[2048];
    return send(netlink_descriptor, &request, sizeof request, 0) > 0 &&
           recv(netlink_descriptor, reply, sizeof reply, 0) > 0 &&
           parse_reply((struct nlmsghdr *)reply, peer);
}
