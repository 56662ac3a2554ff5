/* Calls to the upstream, over a connection that is kept. One thread at a time uses a link. */
#pragma once

#include "clients/http/call.h"
#include "daemon/core/settings.h"
#include "daemon/core/token.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"

struct link {
    const struct settings *settings;
    struct hone_address address;
    struct deadline deadline; /* for every call; each also has a time limit of its own */
    double last_call_s;       /* how long it took, whether or not it failed */
    CURLM *multi;
    char token[TOKEN_SIZE];
    struct error token_error; /* This says why the last call could not read the token. */
};

/* Checks the settings, and calls nothing. The caller closes the link, also on failure. */
bool link_open(struct link *link, const struct settings *settings, const atomic_bool *stop,
               struct error *error);
void link_close(struct link *link);

/* Sends a GET with `query`, which is an object of strings, or a POST with `body` and the token.
 * A reply without `expected_key` is taken not to be honed's. The caller deletes the reply.
 * ERROR_INVALID means that the upstream refused this very request, and may take another. */
cJSON *link_call(struct link *link, const char *path, const cJSON *query, const char *body,
                 const char *expected_key, struct error *error);
