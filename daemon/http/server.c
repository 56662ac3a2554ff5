#include "daemon/http/server.h"

#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/http/exchange.h"
#include "daemon/http/request_head.h"
#include "tuner/base/file.h"

enum { THREADS = 4, IDLE_TIMEOUT_S = 60, MAX_PEM_BYTES = 1 << 20 };

/* Together with the waiting clients, these connections fit the usual limit of 1024 open files. The
 * spare ones let new clients in while the connections that were dropped for them are being
 * closed. */
enum { OTHER_CONNECTIONS = 512, SPARE_CONNECTIONS = 128, BODIES_AT_ONCE = 16 };

struct server {
    struct http_context http_context;
    int fd;       /* the socket that it listens on, or -1 */
    char url[96]; /* with the port that it really has */
    char *certificate, *key;
    struct MHD_Daemon *daemon;
};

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

static bool describe(struct server *server, const char *scheme)
{
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof bound;
    char host[64], port[8];
    if (getsockname(server->fd, (struct sockaddr *)&bound, &length) != 0 ||
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    server->http_context.is_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    return text_format(server->url, sizeof server->url,
                       bound.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s", scheme, host,
                       port);
}

/* Binds and listens on HOST:PORT, with an IPv6 host in brackets. */
static bool open_socket(struct server *server, const char *address, const char *scheme,
                        struct error *error)
{
    struct addrinfo *found = NULL;
    if (!resolve(address, &found, error))
        return false;
    /* A name such as localhost may have both kinds of address, and every client can reach IPv4. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    server->fd = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ok = server->fd >= 0 &&
              setsockopt(server->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
              bind(server->fd, chosen->ai_addr, chosen->ai_addrlen) == 0 &&
              listen(server->fd, SOMAXCONN) == 0 && describe(server, scheme);
    if (!ok)
        error_set_errno(error, "cannot listen on %.64s", address);
    freeaddrinfo(found);
    return ok;
}

static bool read_keys(struct server *server, struct error *error)
{
    const struct settings *settings = server->http_context.service->node->settings;
    return (server->certificate =
                file_read(settings->tls_certificate, MAX_PEM_BYTES, NULL, error)) &&
           (server->key = file_read(settings->tls_key, MAX_PEM_BYTES, NULL, error));
}

struct server *server_create(const struct service *service, struct error *error)
{
    const struct settings *settings = service->node->settings;
    struct server *server = allocated(calloc(1, sizeof *server), error);
    if (!server)
        return NULL;
    bool has_tls = settings->tls_key != NULL;
    server->fd = -1;
    server->http_context = (struct http_context){
        .service = service,
        .connection_table = {.lock = PTHREAD_MUTEX_INITIALIZER,
                             .most = (size_t)settings->max_waiting_clients + OTHER_CONNECTIONS,
                             .most_body_bytes = (size_t)settings->max_body_bytes * BODIES_AT_ONCE},
        .waiters = {.lock = PTHREAD_MUTEX_INITIALIZER, .places = settings->max_waiting_clients}};
    if (open_socket(server, settings->listen, has_tls ? "https" : "http", error) &&
        (!has_tls || read_keys(server, error)))
        return server;
    server_free(server);
    return NULL;
}

bool server_start(struct server *server, struct error *error)
{
    struct http_context *http_context = &server->http_context;
    const struct settings *settings = http_context->service->node->settings;
    if (!http_context->is_loopback && !server->key)
        log_line("warning: without TLS, the token crosses the network in the clear");
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL}};
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (server->key ? MHD_USE_TLS : 0),
        0, NULL, NULL, exchange_continue, http_context, MHD_OPTION_LISTEN_SOCKET, server->fd,
        MHD_OPTION_THREAD_POOL_SIZE, (unsigned)THREADS, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)http_context->connection_table.most + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_NOTIFY_COMPLETED,
        exchange_end, http_context, MHD_OPTION_URI_LOG_CALLBACK, exchange_begin, http_context,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_POOL_BYTES, MHD_OPTION_NOTIFY_CONNECTION,
        connection_table_on_connection, &http_context->connection_table, MHD_OPTION_ARRAY,
        server->key ? tls : tls + LENGTH(tls) - 1, MHD_OPTION_END);
    if (!server->daemon && server->key)
        return fail(error, ERROR_INVALID, NULL,
                    "cannot serve TLS: %s must be a PEM certificate, and %s its key, with no "
                    "passphrase",
                    settings->tls_certificate, settings->tls_key);
    return server->daemon || fail_errno(error, "cannot start the HTTP server");
}

void server_free(struct server *server)
{
    if (!server)
        return;
    waiters_close(&server->http_context.waiters);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    else if (server->fd >= 0)
        close(server->fd);
    free(server->certificate);
    free(server->key);
    free(server);
}

const char *server_url(const struct server *server)
{
    return server->url;
}

void server_job_ended(void *context, int64_t job_id, const struct error *fault)
{
    waiters_wake(&((struct server *)context)->http_context.waiters, job_id, fault);
}
