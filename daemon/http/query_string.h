/* A request's query, as an object of strings. */
#pragma once

#include <microhttpd.h>

#include "tuner/base/json_read.h"

/* Refuses a key that is given twice, a NUL and too many keys. The caller deletes the object. */
cJSON *query_string_read(struct MHD_Connection *connection, struct error *error);

/* libmicrohttpd 0.9.75 sends no reply if a query's pieces overflow the connection's memory. So a
 * query that could do that is cut from the target before it is parsed, and the first function
 * returns true. The second sets the error with which that request is refused. */
bool query_string_drop_if_oversized(char *target);
bool query_string_refuse(struct error *error);
