/* Who may ask for what. It looks only at a request's head, so it decides before a body is read. */
#ifndef HONE_GUARD_H
#define HONE_GUARD_H

#include "daemon/http/route.h"

struct guard {
    const struct node *node;
    bool is_loopback;
};

/* Keeps other sites' pages out: by their Origin, and on loopback by a Host that they have pointed
 * at this machine. Either header may be NULL. */
bool guard_admits_site(const struct guard *guard, const char *host, const char *origin,
                       struct error *error);

/* Asks for the token where the route needs it. Both headers may be NULL. */
bool guard_admits_client(const struct guard *guard, const struct route *route, const char *host,
                         const char *authorization, struct error *error);

#endif
