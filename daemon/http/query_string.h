/* A request's query, as an object of strings. */
#pragma once

#include <microhttpd.h>

#include "tuner/base/json_read.h"

/* Refuses a key that is given twice, a NUL and too many keys. The caller deletes the object. */
cJSON *query_string_read(struct MHD_Connection *connection, struct error *error);

/* libmicrohttpd 0.9.75 sends no reply if a query's pieces overflow the connection's memory. So one
 * that could is cut from the request's target before it is parsed, and is then to be refused. */
bool query_string_drop_if_oversized(char *target);
bool query_string_refuse(struct error *error);
