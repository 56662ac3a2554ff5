#include "clients/http/socket_user.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

/* In network byte order. An IPv4 address is held as ::ffff:a.b.c.d, as an IPv6 socket shows it. */
struct endpoint {
    struct in6_addr address;
    in_port_t port;
};

struct tcp_socket {
    bool is_listening;
    uid_t user;
    unsigned long inode; /* 0 if no process has it open, and `user` then wrongly reads as root */
};

static struct endpoint ipv4_endpoint(uint32_t address, in_port_t port)
{
    return (struct endpoint){{.s6_addr32 = {0, 0, htonl(0xffff), address}}, port};
}

static struct endpoint endpoint_of(const void *address)
{
    const struct sockaddr_in *ipv4 = address;
    const struct sockaddr_in6 *ipv6 = address;
    return ipv4->sin_family == AF_INET ? ipv4_endpoint(ipv4->sin_addr.s_addr, ipv4->sin_port)
                                       : (struct endpoint){ipv6->sin6_addr, ipv6->sin6_port};
}

/* Finds the socket that would get a packet from `remote` to `local`: a connection, else a listener.
 */
static bool ask_netlink(const struct endpoint *local, const struct endpoint *remote,
                        struct tcp_socket *found)
{
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&local->address);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = is_ipv4 ? AF_INET : AF_INET6,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_states = ~0U,
                  .id = {.idiag_sport = local->port,
                         .idiag_dport = remote->port,
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    size_t size = is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    size_t offset = sizeof(struct in6_addr) - size;
    memcpy(request.body.id.idiag_src, local->address.s6_addr + offset, size);
    memcpy(request.body.id.idiag_dst, remote->address.s6_addr + offset, size);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool ok = send(fd, &request, sizeof request, 0) == sizeof request &&
              recv(fd, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply &&
              reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    if (ok)
        *found = (struct tcp_socket){reply.body.idiag_state == TCP_LISTEN, reply.body.idiag_uid,
                                     reply.body.idiag_inode};
    return ok;
}

/* Whether a column of /proc/net/tcp or tcp6 is this endpoint. */
static bool column_is(const char *column, const struct endpoint *endpoint)
{
    const uint32_t *words = endpoint->address.s6_addr32;
    char text[48];
    snprintf(text, sizeof text, "%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3],
             ntohs(endpoint->port));
    return strcmp(column, text) == 0 ||
           (IN6_IS_ADDR_V4MAPPED(&endpoint->address) && strcmp(column, strchr(text, ':') - 8) == 0);
}

/* For sandboxes and kernels that do not answer on netlink. It takes milliseconds, as the tables
 * have every socket. `remote` is NULL for a listener. */
static bool search_proc(const struct endpoint *local, const struct endpoint *remote,
                        struct tcp_socket *found)
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    bool ok = false;
    for (size_t i = 0; !ok && i < sizeof tables / sizeof *tables; i++) {
        FILE *table = fopen(tables[i], "re");
        char line[256], near[48], far[48], state[4], user[16], inode[24];
        while (table && !ok && fgets(line, sizeof line, table))
            ok = sscanf(line, "%*s %47s %47s %3s %*s %*s %*s %15s %*s %23s", near, far, state, user,
                        inode) == 5 &&
                 column_is(near, local) &&
                 (remote ? column_is(far, remote) : strtol(state, NULL, 16) == TCP_LISTEN);
        if (ok)
            *found = (struct tcp_socket){!remote, (uid_t)strtoul(user, NULL, 10),
                                         strtoul(inode, NULL, 10)};
        if (table)
            fclose(table);
    }
    return ok;
}

uid_t hone_peer_user(int fd)
{
    struct sockaddr_storage own = {0}, peer = {0};
    if (getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0 ||
        getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) != 0)
        return HONE_NO_USER;
    struct endpoint local = endpoint_of(&peer), remote = endpoint_of(&own);
    struct tcp_socket found = {0};
    bool ok = ask_netlink(&local, &remote, &found) || search_proc(&local, &remote, &found);
    return ok && !found.is_listening && found.inode != 0 ? found.user : HONE_NO_USER;
}

uid_t hone_listener_user(const struct sockaddr *address)
{
    struct endpoint local = endpoint_of(address), nobody = {0};
    struct endpoint any_ipv4 = ipv4_endpoint(INADDR_ANY, local.port), any = {.port = local.port};
    struct tcp_socket found = {0};
    bool ok = ask_netlink(&local, &nobody, &found) || search_proc(&local, NULL, &found) ||
              (IN6_IS_ADDR_V4MAPPED(&local.address) && search_proc(&any_ipv4, NULL, &found)) ||
              search_proc(&any, NULL, &found);
    return ok && found.is_listening ? found.user : HONE_NO_USER;
}
