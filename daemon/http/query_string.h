/* A request's query, as an object of strings. */
#ifndef HONE_QUERY_STRING_H
#define HONE_QUERY_STRING_H

#include <microhttpd.h>

#include "tuner/base/json_read.h"

/* Refuses a key that is given twice, a NUL and too many keys. The caller deletes the object. */
cJSON *query_string_read(struct MHD_Connection *connection, struct error *error);

#endif
