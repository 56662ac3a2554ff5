/* Calls to the daemon. */
#pragma once

#include <cjson/cJSON.h>
#include <stdio.h>

#include "tuner/base/error.h"

/* Each may be NULL. */
struct api_options {
    const char *url;
    const char *token_file;
    const char *cacert;
};

struct call {
    const char *method; /* NULL for GET */
    const char *path;
    const cJSON *query; /* an object; may be NULL */
    const char *body;   /* may be NULL */
    size_t body_length;
    bool needs_token; /* on every daemon. Without this, the token is sent only after a 401 */
    bool gives_code;  /* the reply is source that the user will build */
    /* For how long the daemon may be silent: 0 for the usual time, INFINITY for a call that waits.
     */
    double patience_s;
    int interrupts_borne;        /* the call ends when interrupt_level is above this */
    FILE *sink;                  /* if set, a good reply is copied here and not read */
    void (*tick)(void *context); /* if set, called a few times a second; it may make calls itself */
    void *context;
};

struct reply {
    char *text;
    cJSON *json; /* an object */
};

struct api *api_open(const struct api_options *options, struct error *error);
void api_close(struct api *api);

/* With no slash at its end, and no password. */
const char *api_url(const struct api *api);

/* Fails with the daemon's message and field if it refuses; the code is ERROR_NOT_FOUND only if it
 * said so. A failure leaves `reply` empty. `reply` may be NULL. */
bool api_call(struct api *api, const struct call *call, struct reply *reply, struct error *error);

/* The same with `body`, which stays the caller's, as the call's body. */
bool api_send(struct api *api, const struct call *call, const cJSON *body, struct reply *reply,
              struct error *error);

/* The daemon's reply to the last call, if that was a refusal; else NULL. */
const char *api_refusal(const struct api *api);

void reply_free(struct reply *reply);
