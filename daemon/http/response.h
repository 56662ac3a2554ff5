/* Turns a handler's reply or error into a response of libmicrohttpd, and queues it. An error is
 * always JSON. If memory runs out, a fixed 500 is sent. */
#pragma once

#include <microhttpd.h>

#include "daemon/http/route.h"

/* Takes the reply's body over. If that is JSON, it must have been printed. */
enum MHD_Result respond(struct MHD_Connection *connection, struct http_reply *reply);

/* Frees the body of a reply that is not to be sent. */
void reply_discard(struct http_reply *reply);

unsigned error_status(const struct error *error);

/* `allowed` is for the Allow header of a 405. */
enum MHD_Result respond_with_error(struct MHD_Connection *connection, const struct error *error,
                                   const char *allowed);
