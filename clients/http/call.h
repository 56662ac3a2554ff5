/* One HTTP call to a honed. libhone, the hone command, a daemon that has an upstream, and the
 * watchdog all call through this, so the rules on tokens, proxies and certificates stand here once.
 * Every name begins with hone_, as the static libhone cannot hide it. */
#pragma once

#include <cjson/cJSON.h>
#include <curl/curl.h>
#include <stdio.h>

#include "clients/http/address.h"

struct hone_call {
    const struct hone_address *address;
    const char *cacert; /* NULL takes the file that HONE_CACERT names, or the system's. */
    const char *method; /* NULL means GET, or POST if there is a body. */
    const char *path;
    const cJSON *query;     /* An object, or NULL. A value that is no string is sent as JSON. */
    const char *query_text; /* This may stand in its place, in the form "a=1&b=2". */
    const char *body;
    size_t body_length;
    long connect_timeout_ms, timeout_ms; /* Either may be 0, to set no limit of our own. */
    long max_reply_bytes;
    FILE *sink;       /* If it is set, a 2xx reply is copied to it, with no limit on its size. */
    bool needs_token; /* Without this, the token is sent only after a 401. */
    bool gives_code;  /* The reply is source that the user will build. */
    bool is_to_self;  /* The peer is this process, whose certificate need not name the address. */

    /* These may be NULL. The first sets `token` and `is_own_token`. The second is called at least
     * every `poll_ms` while the call waits, and may make calls itself. If either returns false, the
     * call ends with CURLE_ABORTED_BY_CALLBACK. */
    bool (*find_token)(struct hone_call *call);
    bool (*goes_on)(struct hone_call *call);
    int poll_ms;
    void *context;
    const char *token; /* It is NULL or empty if there is none, and must outlive the call. */
    bool is_own_token; /* It was found in the user's own state folder, and not asked for by name. */

    /* The call sets the rest. */
    long status;
    char *text; /* The caller frees the reply's body, also after a failure. */
    size_t length;
    double heard_at_ms; /* This is hone_now_ms at the start, or when the last bytes came. */
    int write_errno;    /* This is the cause of a CURLE_WRITE_ERROR. */
    bool is_untrusted;  /* No connection was made, as another user listens at the address. */
    char detail[512];   /* This says why the call failed. */
};

/* Any HTTP status counts as CURLE_OK. `multi` keeps connections between calls, and is for one
 * thread at a time. With NULL, the call has a connection of its own and closes it. */
CURLcode hone_call_perform(struct hone_call *call, CURLM *multi);

/* Reads the monotonic clock. */
double hone_now_ms(void);
