#include "daemon/http/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/http/exchange.h"
#include "daemon/http/listener.h"

enum { THREADS = 4, IDLE_TIMEOUT_S = 60, OTHER_CONNECTIONS = 700 };

struct server {
    struct desk desk;
    struct listener listener;
    struct MHD_Daemon *daemon;
};

struct server *server_create(const struct service *service, struct error *error)
{
    const struct settings *settings = service->node->settings;
    struct server *server = allocated(calloc(1, sizeof *server), error);
    if (!server)
        return NULL;
    if (!listener_open(&server->listener, settings->listen, error)) {
        free(server);
        return NULL;
    }
    server->desk = (struct desk){
        .service = service,
        .guard = {service->node, server->listener.is_loopback},
        .waiters = {.lock = PTHREAD_MUTEX_INITIALIZER, .places = settings->max_waiting_clients}};
    return server;
}

bool server_start(struct server *server, struct error *error)
{
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, exchange_continue,
        &server->desk, MHD_OPTION_LISTEN_SOCKET, server->listener.fd, MHD_OPTION_THREAD_POOL_SIZE,
        (unsigned)THREADS, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)server->desk.waiters.places + OTHER_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_NOTIFY_COMPLETED, exchange_end, &server->desk,
        MHD_OPTION_END);
    return server->daemon || fail_errno(error, "cannot start the HTTP server");
}

void server_free(struct server *server)
{
    if (!server)
        return;
    waiters_close(&server->desk.waiters);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    else
        close(server->listener.fd);
    free(server);
}

const char *server_url(const struct server *server)
{
    return server->listener.url;
}

void server_job_ended(void *context, int64_t job_id, const struct error *fault)
{
    waiters_wake(&((struct server *)context)->desk.waiters, job_id, fault);
}
