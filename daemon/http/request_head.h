/* A request's head, which is its target and its headers, and the limits on their size. */
#pragma once

#include <microhttpd.h>

#include "tuner/base/json_read.h"

/* Reads the query as an object of strings. It refuses a key that is given twice, a NUL and too many
 * keys. The caller deletes the object. */
cJSON *query_string_read(struct MHD_Connection *connection, struct error *error);

/* libmicrohttpd 0.9.75 sends no reply if a query's pieces overflow the connection's memory. So a
 * query that could do that is cut from the target before it is parsed, and the first function
 * returns true. The second sets the error with which that request is refused. */
bool query_string_drop_if_oversized(char *target);
bool query_string_refuse(struct error *error);

/* Returns NULL if the request has no such header. */
const char *request_header(struct MHD_Connection *connection, const char *name);

/* libmicrohttpd keeps the head in one pool for each connection, with a second copy of the cookies,
 * and writes the reply's headers in what is left. It reads into half of the pool, which a body that
 * arrives with the head can fill. So the other half must be as large as the limit on a head. */
enum { MAX_HEAD_BYTES = 31 << 10, HEAD_POOL_BYTES = 64 << 10 };

/* libmicrohttpd refuses a request that overflows the pool, but closes the connection without a word
 * if one just fits. So this writes the refusal of a head that is over the limit to the socket
 * itself, unless that has TLS. If it returns true, the caller closes the connection. */
bool request_head_refuse_if_oversized(struct MHD_Connection *connection);
