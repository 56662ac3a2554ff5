/* One request and its reply, across the several calls that libmicrohttpd makes for it. */
#pragma once

#include "daemon/http/connection_table.h"
#include "daemon/http/guard.h"
#include "daemon/http/route.h"
#include "daemon/http/waiters.h"

/* What the exchanges of one server share. */
struct http_context {
    const struct service *service;
    struct guard guard;
    struct connection_table connection_table;
    struct waiters waiters;
};

/* libmicrohttpd's callbacks, in the order of their calls. Their context is the desk. */
void *exchange_begin(void *context, const char *target, struct MHD_Connection *connection);
enum MHD_Result exchange_continue(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **state);
void exchange_end(void *context, struct MHD_Connection *connection, void **state,
                  enum MHD_RequestTerminationCode code);
