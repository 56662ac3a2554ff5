#include "daemon/http/exchange.h"

#include <libgen.h>
#include <stdlib.h>

#include "daemon/core/metrics.h"
#include "daemon/http/guard.h"
#include "daemon/http/request_head.h"
#include "daemon/http/response.h"
#include "daemon/upstream/upstream.h"
#include "tuner/base/file.h"

/* A client that is still sending when it is refused may lose the reply with the connection. So the
 * body of a refused request is read and dropped first, unless it is more than this. */
enum { MAX_DRAINED_BYTES = 256 << 20 };

struct http_exchange {
    struct http_context *http_context;
    const struct service *service;
    const struct catalog *catalog;
    struct route_match match;
    int socket;
    char *body;
    size_t length, room;
    FILE *file; /* It takes the body of a route with ROUTE_DATA_BODY. */
    char *file_path;
    cJSON *query;
    enum { STAGE_READING, STAGE_HANDLED, STAGE_JOB_ENDED, STAGE_READY } stage;
    double busy_s;
    struct http_reply reply;
    struct waiter waiter; /* its `failed` and `error` are those of the whole exchange */
};

/* The address of this marks a request whose query was dropped, until it has an exchange. */
static const char dropped_query;

static bool has_room_for(struct http_exchange *exchange, size_t length)
{
    const struct settings *settings = exchange->service->node->settings;
    int64_t limit = settings->max_body_bytes;
    const char *name = "max-body-bytes";
    if (exchange->match.route->traits & ROUTE_LARGE_BODY)
        limit = settings->max_import_bytes, name = "max-import-bytes";
    if (exchange->match.route->traits & ROUTE_DATA_BODY)
        limit = settings->max_data_bytes, name = "max-data-bytes";
    return length <= (size_t)limit || fail(&exchange->waiter.error, ERROR_TOO_LARGE, NULL,
                                           "the body is larger than the limit of %s (%s)",
                                           text_bytes((double)limit).text, name);
}

/* Counts the body against the limit on all bodies, unless its client has shown the token. */
static void count_body(const struct http_exchange *exchange, size_t body_bytes)
{
    if (!(exchange->match.route->traits & ROUTE_TOKEN))
        connection_table_count_body(&exchange->http_context->connection_table,
                                    exchange->waiter.connection, body_bytes);
}

static void drop_body(struct http_exchange *exchange)
{
    if (exchange->body)
        count_body(exchange, 0);
    free(exchange->body);
    exchange->body = NULL;
    exchange->room = 0;
    if (exchange->file)
        fclose(exchange->file);
    if (exchange->file_path)
        folder_remove(dirname(exchange->file_path));
    free(exchange->file_path);
    exchange->file = NULL;
    exchange->file_path = NULL;
}

static bool write_body(struct http_exchange *exchange, const char *data, size_t size)
{
    const struct node *node = exchange->service->node;
    struct error *error = &exchange->waiter.error;
    char folder[PATH_MAX], path[PATH_MAX];
    if (!exchange->file_path) {
        if (!node_has_disk_space(node, error) ||
            !cache_make_scratch(node->host->data, folder, error) ||
            !path_join(path, folder, "array", error) ||
            !(exchange->file_path = allocated(strdup(path), error)))
            return false;
        exchange->file = fopen(path, "we");
    }
    return (exchange->file && fwrite(data, 1, size, exchange->file) == size &&
            fflush(exchange->file) == 0) ||
           fail_errno(error, "cannot store the array");
}

/* The room grows by half each time, so that a large body is not copied for each of its pieces. */
static bool grow_body(struct http_exchange *exchange, size_t length)
{
    size_t room = length + 1 + exchange->room / 2;
    char *body = allocated(realloc(exchange->body, room), &exchange->waiter.error);
    if (body) {
        exchange->body = body;
        exchange->room = room;
    }
    return body != NULL;
}

static bool keep_body(struct http_exchange *exchange, const char *data, size_t size)
{
    size_t length = exchange->length + size;
    bool is_data = exchange->match.route->traits & ROUTE_DATA_BODY;
    if (!has_room_for(exchange, length) ||
        !(is_data ? write_body(exchange, data, size)
                  : length < exchange->room || grow_body(exchange, length))) {
        drop_body(exchange);
        return false;
    }
    if (is_data)
        return true;
    *(char *)mempcpy(exchange->body + exchange->length, data, size) = '\0';
    count_body(exchange, length);
    return true;
}

/* A reply's JSON is printed here too, as a long one must not hold up an HTTP thread. */
static void call_handler(struct http_exchange *exchange, bool is_on_http_thread)
{
    struct http_reply *reply = &exchange->reply;
    struct waiter *waiter = &exchange->waiter;
    handler *handle = waiter->job_id ? reply_with_job : exchange->match.route->handle;
    double began_s = clock_monotonic_s();
    struct http_request request = {.service = exchange->service,
                                   .catalog = exchange->catalog,
                                   .path = exchange->match.route->path,
                                   .id = waiter->job_id ? waiter->job_id : exchange->match.id,
                                   .name = exchange->match.name,
                                   .query = exchange->query,
                                   .body = exchange->body ? exchange->body : "",
                                   .body_length = exchange->body ? exchange->length : 0,
                                   .body_file = exchange->file_path,
                                   .may_wait = waiter->has_place,
                                   .socket = exchange->socket,
                                   .has_asked_upstream = reply->awaited_round != 0,
                                   .is_on_http_thread = is_on_http_thread,
                                   .stop = &exchange->http_context->waiters.closed};
    reply->status = MHD_HTTP_OK;
    waiter->failed = !handle(&request, reply, &waiter->error);
    if (!waiter->failed && reply->json) {
        waiter->failed = !(reply->printed_json = json_print(reply->json, &waiter->error));
        reply->json = NULL;
    }
    if (!(is_on_http_thread && waiter->failed)) /* Otherwise it may be called again. */
        drop_body(exchange);
    exchange->busy_s += clock_monotonic_s() - began_s;
}

static void run_after_upstream(void *context)
{
    struct http_exchange *exchange = context;
    upstream_await(exchange->service->upstream, exchange->reply.awaited_round);
    call_handler(exchange, false);
}

static void run_handler(void *context)
{
    struct http_exchange *exchange = context;
    call_handler(exchange, false);
    if (exchange->reply.awaited_round)
        run_after_upstream(exchange);
}

/* Each of these stages returns whether it has suspended the connection. */
static bool start_handler(struct http_exchange *exchange)
{
    const struct route *route = exchange->match.route;
    struct waiters *waiters = &exchange->http_context->waiters;
    struct waiter *waiter = &exchange->waiter;
    connection_table_protect(waiter->connection, true);
    exchange->query = query_string_read(waiter->connection, &waiter->error);
    waiter->failed =
        !exchange->query ||
        (route->query_keys && !json_only_keys(exchange->query, route->query_keys, &waiter->error));
    if (waiter->failed)
        return false;
    if (route->traits & ROUTE_WAITS)
        waiters_take_place(waiters, waiter);
    if (!(route->traits & ROUTE_QUICK))
        return waiters_run_in_background(waiters, waiter, route->traits & ROUTE_SLOW, run_handler,
                                         exchange);
    call_handler(exchange, true);
    if (waiter->failed && waiter->error.code == ERROR_BUSY) {
        waiter->failed = false;
        return waiters_run_in_background(waiters, waiter, false, run_handler, exchange);
    }
    if (!exchange->reply.awaited_round)
        return false;
    if (waiters_run_in_background(waiters, waiter, true, run_after_upstream, exchange))
        return true;
    /* With no thread to wait on, the look-up is answered from what is here. */
    call_handler(exchange, true);
    return false;
}

static bool await_job(struct http_exchange *exchange)
{
    struct waiters *waiters = &exchange->http_context->waiters;
    struct waiter *waiter = &exchange->waiter;
    waiter->job_id = exchange->reply.awaited_job;
    if (waiter->job_id)
        return waiters_suspend(waiters, waiter, exchange->service->scheduler);
    waiters_leave_place(waiters, waiter);
    return false;
}

static bool start_reading_job(struct http_exchange *exchange)
{
    struct waiter *waiter = &exchange->waiter;
    if (!waiter->job_id)
        return false;
    if (waiters_run_in_background(&exchange->http_context->waiters, waiter, false, run_handler,
                                  exchange))
        return true;
    /* The job's client is owed its result even while honed is stopping. */
    run_handler(exchange);
    return false;
}

/* Goes through the stages until one suspends the connection, which it then reports. */
static bool advance(struct http_exchange *exchange)
{
    static bool (*const stages[])(struct http_exchange *) = {[STAGE_READING] = start_handler,
                                                             [STAGE_HANDLED] = await_job,
                                                             [STAGE_JOB_ENDED] = start_reading_job};
    while (exchange->stage != STAGE_READY && !exchange->waiter.failed)
        if (stages[exchange->stage++](exchange))
            return true;
    return false;
}

static enum MHD_Result send_reply(struct http_exchange *exchange)
{
    double began_s = clock_monotonic_s();
    struct waiter *waiter = &exchange->waiter;
    connection_table_protect(waiter->connection, false);
    unsigned status = waiter->failed ? error_status(&waiter->error) : exchange->reply.status;
    enum MHD_Result result = waiter->failed ? respond_with_error(waiter->connection, &waiter->error,
                                                                 exchange->match.allowed)
                                            : respond(waiter->connection, &exchange->reply);
    const struct route *route = exchange->match.route;
    metrics_note_request(exchange->service->node->metrics,
                         route ? (size_t)(route - routes) : route_count, status,
                         exchange->busy_s + clock_monotonic_s() - began_s);
    return result;
}

/* Checks the request before its body is read. A reply that is sent now closes the connection, so a
 * refusal is sent now only if the body is not to be read at all. */
static enum MHD_Result read_head(struct http_exchange *exchange, const char *method,
                                 const char *path, bool has_lost_query)
{
    const struct node *node = exchange->service->node;
    struct MHD_Connection *connection = exchange->waiter.connection;
    bool is_loopback = exchange->http_context->is_loopback;
    struct error *error = &exchange->waiter.error;
    const char *host = request_header(connection, MHD_HTTP_HEADER_HOST);
    const char *declared = request_header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    size_t length = declared ? strtoull(declared, NULL, 10) : 0;
    exchange->waiter.failed =
        !guard_admits_site(node, is_loopback, host, request_header(connection, "Origin"), error) ||
        !route_find(method, path, &exchange->match, error) ||
        !guard_admits_client(node, is_loopback, exchange->match.route, connection, error) ||
        !has_room_for(exchange, length) || (has_lost_query && !query_string_refuse(error));
    if (exchange->waiter.failed &&
        (request_header(connection, MHD_HTTP_HEADER_EXPECT) || length > MAX_DRAINED_BYTES))
        return send_reply(exchange);
    if (!exchange->waiter.failed && exchange->match.route->traits & ROUTE_TOKEN)
        connection_table_protect(connection, true);
    return MHD_YES;
}

void *exchange_begin(void *context, const char *target, struct MHD_Connection *connection)
{
    (void)context, (void)connection;
    /* The target lies in the connection's own buffer. */
    return target && query_string_drop_if_oversized((char *)target) ? (void *)&dropped_query : NULL;
}

enum MHD_Result exchange_continue(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **state)
{
    (void)version;
    struct http_context *http_context = context;
    struct http_exchange *exchange = *state;
    bool has_lost_query = *state == &dropped_query;
    if (!exchange || has_lost_query) {
        if (!(exchange = *state = calloc(1, sizeof *exchange)))
            return MHD_NO;
        exchange->http_context = http_context;
        exchange->service = http_context->service;
        exchange->catalog = node_hold_catalog(http_context->service->node);
        exchange->waiter.connection = connection;
        exchange->socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        if (request_head_refuse_if_oversized(connection))
            return MHD_NO;
        return read_head(exchange, method, path, has_lost_query);
    }
    struct waiter *waiter = &exchange->waiter;
    if (*size == 0)
        return advance(exchange) ? MHD_YES : send_reply(exchange);
    waiter->failed = waiter->failed || !keep_body(exchange, data, *size);
    exchange->length += *size;
    *size = 0;
    return waiter->failed && exchange->length > MAX_DRAINED_BYTES ? MHD_NO : MHD_YES;
}

void exchange_end(void *context, struct MHD_Connection *connection, void **state,
                  enum MHD_RequestTerminationCode code)
{
    (void)context, (void)code;
    struct http_exchange *exchange = *state;
    if (!exchange || *state == &dropped_query)
        return;
    waiters_forget(&exchange->http_context->waiters, &exchange->waiter);
    reply_discard(&exchange->reply);
    catalog_free(exchange->catalog);
    cJSON_Delete(exchange->query);
    drop_body(exchange);
    connection_table_protect(connection, false);
    free(exchange);
    *state = NULL;
}
