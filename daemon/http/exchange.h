/* An exchange is one request and its reply, across the several calls that libmicrohttpd makes for
 * it. It checks the head, collects the body, runs the handler, waits for a job if the reply needs
 * one, and sends the reply. Every failure becomes an error reply, or closes the connection if not
 * even that can be made. */
#pragma once

#include "daemon/http/connection_table.h"
#include "daemon/http/route.h"
#include "daemon/http/waiters.h"

/* What the exchanges of one server share. */
struct http_context {
    const struct service *service;
    bool is_loopback; /* of the address that the server listens on */
    struct connection_table connection_table;
    struct waiters waiters;
};

/* These are libmicrohttpd's callbacks, in the order of their calls. `context` is the
 * http_context. */
void *exchange_begin(void *context, const char *target, struct MHD_Connection *connection);
enum MHD_Result exchange_continue(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **state);
void exchange_end(void *context, struct MHD_Connection *connection, void **state,
                  enum MHD_RequestTerminationCode code);
