/* Decides who may make which request. It looks only at a request's head and its connection, so it
 * decides before a body is read. Each function returns false, with the error to send, for a request
 * that is refused. `is_loopback` is true if the server listens on loopback. docs/security.md has
 * the rules. */
#pragma once

#include <microhttpd.h>

#include "daemon/http/route.h"

/* Refuses requests from other sites' pages: by their Origin, and on loopback by a Host name that
 * they have pointed at this machine. Either header may be NULL. */
bool guard_admits_site(const struct node *node, bool is_loopback, const char *host,
                       const char *origin, struct error *error);

/* Asks for the token where the route or the client needs it. */
bool guard_admits_client(const struct node *node, bool is_loopback, const struct route *route,
                         struct MHD_Connection *connection, struct error *error);
