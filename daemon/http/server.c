#include "daemon/http/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/http/listener.h"
#include "daemon/http/response.h"
#include "daemon/http/waiters.h"
#include "daemon/log.h"

enum { THREADS = 4, IDLE_TIMEOUT_S = 60, OTHER_CONNECTIONS = 700, MAX_QUERY_KEYS = 64 };

/* A client that is still sending when it is refused may lose the reply with the connection. So a
 * body that is too long is read and dropped first, unless it is more than this. */
enum { MAX_DRAINED_BYTES = 256 << 20 };

struct server {
    const struct service *service;
    struct listener listener;
    struct MHD_Daemon *daemon;
    struct waiters waiters;
};

/* One request, across the several calls that libmicrohttpd makes for it. */
struct exchange {
    char *body;
    size_t length;
    bool refused; /* `waiter.error` says why */
    struct waiter waiter;
};

static void refuse_as_too_large(const struct server *server, struct exchange *exchange)
{
    exchange->refused = true;
    error_set(&exchange->waiter.error, ERROR_TOO_LARGE, NULL,
              "the body is larger than the limit of %s",
              text_bytes((double)server->service->node->settings->max_body_bytes).text);
}

static void take_body(const struct server *server, struct exchange *exchange, const char *data,
                      size_t size)
{
    size_t length = exchange->length + size;
    if (length > (size_t)server->service->node->settings->max_body_bytes)
        refuse_as_too_large(server, exchange);
    if (!exchange->refused) {
        char *body = allocated(realloc(exchange->body, length + 1), &exchange->waiter.error);
        exchange->refused = !body;
        if (body) {
            *(char *)mempcpy(body + exchange->length, data, size) = '\0';
            exchange->body = body;
        }
    }
    exchange->length = length;
}

struct query_reader {
    cJSON *query;
    struct error *error;
    bool ok;
};

static enum MHD_Result read_query_key(void *context, enum MHD_ValueKind kind, const char *key,
                                      size_t key_size, const char *value, size_t value_size)
{
    (void)kind;
    struct query_reader *reader = context;
    struct error *error = reader->error;
    if (key_size == 0 && value_size == 0) /* from a stray & */
        return MHD_YES;
    if (strlen(key) != key_size || (value && strlen(value) != value_size))
        reader->ok =
            fail(error, ERROR_INVALID, key, "\"%.64s\" has a NUL character: remove it", key);
    else if (json_member(reader->query, key))
        reader->ok =
            fail(error, ERROR_INVALID, key, "\"%.64s\" is given twice: keep one of them", key);
    else if (cJSON_GetArraySize(reader->query) == MAX_QUERY_KEYS)
        reader->ok =
            fail(error, ERROR_LIMIT, NULL, "a query may have at most %d keys", MAX_QUERY_KEYS);
    else
        reader->ok =
            allocated(cJSON_AddStringToObject(reader->query, key, value ? value : ""), error);
    return reader->ok ? MHD_YES : MHD_NO;
}

static bool call_handler(struct server *server, struct exchange *exchange,
                         const struct route_match *match, struct http_reply *reply,
                         struct error *error)
{
    const struct route *route = match->route;
    struct query_reader reader = {cJSON_CreateObject(), error, true};
    if (!allocated(reader.query, error))
        return false;
    MHD_get_connection_values_n(exchange->waiter.connection, MHD_GET_ARGUMENT_KIND, read_query_key,
                                &reader);
    struct http_request request = {.service = server->service,
                                   .id = match->id,
                                   .query = reader.query,
                                   .body = exchange->body ? exchange->body : "",
                                   .body_length = exchange->length,
                                   .may_wait =
                                       strcmp(route->method, "GET") != 0 &&
                                       waiters_take_place(&server->waiters, &exchange->waiter)};
    bool ok = reader.ok &&
              (!route->query_keys || json_only_keys(reader.query, route->query_keys, error)) &&
              route->handle(&request, reply, error);
    cJSON_Delete(reader.query);
    return ok;
}

static enum MHD_Result answer(struct server *server, struct exchange *exchange, const char *method,
                              const char *path)
{
    struct waiter *waiter = &exchange->waiter;
    struct route_match match = {0};
    struct http_reply reply = {.status = MHD_HTTP_OK};
    bool ok = !exchange->refused;
    if (ok && !waiter->job_id) {
        ok = route_find(method, path, &match, &waiter->error) &&
             call_handler(server, exchange, &match, &reply, &waiter->error);
        waiter->job_id = ok ? reply.awaited_job : 0;
        if (!waiter->job_id)
            waiters_leave_place(&server->waiters, waiter);
        else if (waiters_suspend(&server->waiters, waiter, server->service->scheduler))
            return MHD_YES;
    }
    if (waiter->job_id)
        ok = !waiter->failed &&
             reply_with_job(server->service, waiter->job_id, &reply, &waiter->error);
    if (ok)
        return respond(waiter->connection, &reply);
    cJSON_Delete(reply.json);
    free(reply.text);
    return respond_with_error(waiter->connection, &waiter->error, match.allowed);
}

/* To reply at this first call closes the connection, so only a body that is not wanted gets it. */
static enum MHD_Result begin(struct server *server, struct MHD_Connection *connection, void **state)
{
    struct exchange *exchange = *state = calloc(1, sizeof *exchange);
    if (!exchange)
        return MHD_NO;
    exchange->waiter.connection = connection;
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    unsigned long long length = header ? strtoull(header, NULL, 10) : 0;
    if (length > (size_t)server->service->node->settings->max_body_bytes)
        refuse_as_too_large(server, exchange);
    bool asks_first =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_EXPECT);
    if (exchange->refused && (asks_first || length > MAX_DRAINED_BYTES))
        return respond_with_error(connection, &exchange->waiter.error, "");
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **state)
{
    (void)version;
    struct exchange *exchange = *state;
    if (!exchange)
        return begin(context, connection, state);
    if (*size == 0)
        return answer(context, exchange, method, path);
    take_body(context, exchange, data, *size);
    *size = 0;
    return exchange->refused && exchange->length > MAX_DRAINED_BYTES ? MHD_NO : MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)connection, (void)code;
    struct server *server = context;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    waiters_leave_place(&server->waiters, &exchange->waiter);
    free(exchange->body);
    free(exchange);
    *state = NULL;
}

struct server *server_create(const struct service *service, struct error *error)
{
    const struct settings *settings = service->node->settings;
    struct server *server = allocated(calloc(1, sizeof *server), error);
    if (!server)
        return NULL;
    server->service = service;
    server->waiters = (struct waiters){.lock = PTHREAD_MUTEX_INITIALIZER,
                                       .places = settings->max_waiting_clients};
    if (listener_open(&server->listener, settings->listen, error))
        return server;
    free(server);
    return NULL;
}

bool server_start(struct server *server, struct error *error)
{
    if (!server->listener.is_loopback)
        log_line("warning: anyone who can reach %s can start and cancel jobs",
                 server->listener.url);
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener.fd, MHD_OPTION_THREAD_POOL_SIZE,
        (unsigned)THREADS, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)server->waiters.places + OTHER_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_END);
    return server->daemon || fail_errno(error, "cannot start the HTTP server");
}

void server_free(struct server *server)
{
    if (!server)
        return;
    waiters_close(&server->waiters);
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
    waiters_wake(&((struct server *)context)->waiters, job_id, fault);
}
