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

struct hone_request {
    const char *method;
    const char *path;
    const char *query; /* may be NULL */
    const char *body;  /* may be NULL */
    long timeout_ms;
    const char *expected_key; /* that a good reply has */
};

struct hone_reply {
    char *text;
    cJSON *json;
    char message[HONE_MESSAGE_SIZE]; /* unless it was answered */
};

/* Free the reply whatever the outcome. */
enum hone_outcome hone_request_send(const struct hone *client, const struct hone_request *request,
                                    struct hone_reply *reply);

void hone_reply_free(struct hone_reply *reply);
