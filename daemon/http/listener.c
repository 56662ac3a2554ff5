#include "daemon/http/listener.h"

#include <netdb.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/base/text.h"

static bool resolve(const char *address, struct addrinfo **found, struct error *error)
{
    char text[256];
    text_copy(text, sizeof text, address);
    char *host = text, *port = strrchr(text, ':');
    size_t digits = port ? strspn(++port, "0123456789") : 0;
    if (digits == 0 || port[digits] || port == text + 1 || strtol(port, NULL, 10) > UINT16_MAX)
        return fail(error, ERROR_INVALID, NULL,
                    "cannot listen on \"%.64s\": give HOST:PORT, such as 127.0.0.1:4663", address);
    port[-1] = '\0';
    if (*host == '[' && port[-2] == ']') {
        host++;
        port[-2] = '\0';
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int result = getaddrinfo(host, port, &hints, found);
    return result == 0 || fail(error, ERROR_INVALID, NULL, "cannot listen on %.64s: %s", address,
                               gai_strerror(result));
}

static bool describe(struct listener *listener, const char *scheme)
{
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof bound;
    char host[64], port[8];
    if (getsockname(listener->fd, (struct sockaddr *)&bound, &length) != 0 ||
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->is_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    return text_format(listener->url, sizeof listener->url,
                       bound.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s", scheme, host,
                       port);
}

bool listener_open(struct listener *listener, const char *address, const char *scheme,
                   struct error *error)
{
    struct addrinfo *found = NULL;
    if (!resolve(address, &found, error))
        return false;
    /* A name such as localhost may have both kinds of address, and every client can reach IPv4. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    listener->fd = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ok = listener->fd >= 0 &&
              setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
              bind(listener->fd, chosen->ai_addr, chosen->ai_addrlen) == 0 &&
              listen(listener->fd, SOMAXCONN) == 0 && describe(listener, scheme);
    if (!ok)
        error_set_errno(error, "cannot listen on %.64s", address);
    if (!ok && listener->fd >= 0)
        close(listener->fd);
    freeaddrinfo(found);
    return ok;
}
