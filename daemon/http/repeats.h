/* Exact answers of /best as they were sent, by their query. One that is asked again in the same
 * words is sent again while its receipt holds, with nothing parsed, printed or copied. Any thread
 * may use it. */
#ifndef HONE_REPEATS_H
#define HONE_REPEATS_H

#include <microhttpd.h>

#include "daemon/http/route.h"

struct repeats *repeats_create(struct error *error);
void repeats_free(struct repeats *repeats);

/* Returns whether it has queued the reply to the connection's request. */
bool repeats_send(struct repeats *repeats, const struct service *service,
                  struct MHD_Connection *connection);

/* Copies a reply that has a receipt. It keeps nothing if the query is long or memory is short. */
void repeats_keep(struct repeats *repeats, struct MHD_Connection *connection,
                  const struct http_reply *reply);

#endif
