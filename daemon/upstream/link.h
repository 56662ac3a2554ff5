/* Calls to the upstream, over a connection that is kept. One thread at a time uses a link. */
#pragma once

#include "clients/c/address.h"
#include "daemon/core/settings.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"

struct link {
    const struct settings *settings;
    struct hone_address address;
    struct deadline deadline; /* for every call; each also has a time limit of its own */
    double last_call_s;       /* how long it took, whether or not it failed */
    CURLM *multi;
};

/* Checks the settings, and calls nothing. The caller closes the link, also on failure. */
bool link_open(struct link *link, const struct settings *settings, const atomic_bool *stop,
               struct error *error);
void link_close(struct link *link);

struct link_call {
    const char *path;
    const cJSON *query;       /* an object of strings; may be NULL */
    const char *body;         /* NULL for a GET. A POST carries the token */
    const char *expected_key; /* by which the reply is known to be honed's */
};

/* The caller deletes the reply. ERROR_INVALID means that the upstream refused this very request,
 * and may take another. */
cJSON *link_call(struct link *link, const struct link_call *call, struct error *error);
