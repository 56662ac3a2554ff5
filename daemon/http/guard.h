/* Who may ask for what. It looks only at a request's head and its connection, so it decides before
 * a body is read. docs/security.md has the rules. */
#pragma once

#include <microhttpd.h>
#include <sys/types.h>

#include "daemon/http/route.h"

struct guard {
    const struct node *node;
    bool is_loopback;
    uid_t owner; /* the user that honed runs as */
};

/* Keeps other sites' pages out: by their Origin, and on loopback by a Host that they have pointed
 * at this machine. Either header may be NULL. */
bool guard_admits_site(const struct guard *guard, const char *host, const char *origin,
                       struct error *error);

/* Asks for the token where the route or the client needs it. */
bool guard_admits_client(const struct guard *guard, const struct route *route,
                         struct MHD_Connection *connection, struct error *error);
