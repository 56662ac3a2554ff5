/* One exchange with the daemon. Each has a connection of its own, so threads share nothing and a
 * forked child inherits no socket; the cache is what makes look-ups fast. */
#pragma once

#include "clients/c/client.h"

enum hone_outcome {
    HONE_ANSWERED,
    HONE_REFUSED, /* the daemon found fault with the request, or has nothing for it */
    HONE_TIMED_OUT,
    HONE_BROKEN,
};

struct hone_reply {
    char *text;
    cJSON *json;
    char message[HONE_MESSAGE_SIZE]; /* unless it was answered */
};

/* The caller sets the call's method, path, query_text, body and timeout_ms, and this sets the rest.
 * A reply without `expected_key` is taken not to be honed's. Free the reply whatever the outcome.
 */
enum hone_outcome hone_request_send(const struct hone *client, struct hone_call call,
                                    const char *expected_key, struct hone_reply *reply);

void hone_reply_free(struct hone_reply *reply);
