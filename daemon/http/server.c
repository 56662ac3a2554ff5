#include "daemon/http/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/http/exchange.h"
#include "daemon/http/head.h"
#include "daemon/http/listener.h"
#include "tuner/base/file.h"

enum { THREADS = 4, IDLE_TIMEOUT_S = 60, MAX_PEM_BYTES = 1 << 20 };

/* Together with the waiting clients, these connections fit the usual limit of 1024 open files. The
 * spare ones let new clients in while the connections that were dropped for them are being
 * closed. */
enum { OTHER_CONNECTIONS = 512, SPARE_CONNECTIONS = 128, BODIES_AT_ONCE = 16 };

struct server {
    struct http_context http_context;
    struct listener listener;
    char *certificate, *key;
    struct MHD_Daemon *daemon;
};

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
    if (!listener_open(&server->listener, settings->listen, has_tls ? "https" : "http", error)) {
        free(server);
        return NULL;
    }
    server->http_context = (struct http_context){
        .service = service,
        .is_loopback = server->listener.is_loopback,
        .connection_table = {.lock = PTHREAD_MUTEX_INITIALIZER,
                             .most = (size_t)settings->max_waiting_clients + OTHER_CONNECTIONS,
                             .most_body_bytes = (size_t)settings->max_body_bytes * BODIES_AT_ONCE},
        .waiters = {.lock = PTHREAD_MUTEX_INITIALIZER, .places = settings->max_waiting_clients}};
    if (!has_tls || read_keys(server, error))
        return server;
    server_free(server);
    return NULL;
}

bool server_start(struct server *server, struct error *error)
{
    struct http_context *http_context = &server->http_context;
    const struct settings *settings = http_context->service->node->settings;
    if (!server->listener.is_loopback && !server->key)
        log_line("warning: without TLS, the token crosses the network in the clear");
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL}};
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (server->key ? MHD_USE_TLS : 0),
        0, NULL, NULL, exchange_continue, http_context, MHD_OPTION_LISTEN_SOCKET,
        server->listener.fd, MHD_OPTION_THREAD_POOL_SIZE, (unsigned)THREADS,
        MHD_OPTION_CONNECTION_LIMIT,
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
    else
        close(server->listener.fd);
    free(server->certificate);
    free(server->key);
    free(server);
}

const char *server_url(const struct server *server)
{
    return server->listener.url;
}

void server_job_ended(void *context, int64_t job_id, const struct error *fault)
{
    waiters_wake(&((struct server *)context)->http_context.waiters, job_id, fault);
}
