#include "daemon/upstream/link.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuner/base/text.h"

enum {
    CONNECT_TIMEOUT_MS = 5000,
    CALL_TIMEOUT_MS = 20000,
    POLL_MS = 50,
    MAX_REPLY_BYTES = 16 << 20
};

bool link_open(struct link *link, const struct settings *settings, const atomic_bool *stop,
               struct error *error)
{
    *link = (struct link){.settings = settings, .deadline = {INFINITY, stop}};
    if (!hone_address_read(&link->address, settings->upstream))
        return fail(error, ERROR_INVALID, NULL, "upstream: " HONE_BAD_ADDRESS, link->address.shown);
    if (settings->upstream_token_file &&
        !token_read(settings->upstream_token_file, link->token, error))
        return fail_at(error, "upstream-token-file");
    if (settings->upstream_cacert && access(settings->upstream_cacert, R_OK) != 0)
        return fail_errno(error, "upstream-cacert: cannot read %s", settings->upstream_cacert);
    return (link->multi = allocated(curl_multi_init(), error)) != NULL;
}

void link_close(struct link *link)
{
    curl_multi_cleanup(link->multi);
}

/* The file is read each time, so a new token needs no restart. */
static bool find_token(struct hone_call *call)
{
    struct link *link = call->context;
    const char *file = link->settings->upstream_token_file;
    call->token = file ? link->token : NULL;
    return !file || token_read(file, link->token, &link->token_error);
}

static bool is_in_time(struct hone_call *call)
{
    const struct link *link = call->context;
    return !deadline_passed(&link->deadline, clock_monotonic_s());
}

static cJSON *read_reply(const struct hone_call *call, const char *expected_key,
                         struct error *error)
{
    cJSON *reply = json_parse_object(call->text, call->length, "the reply", error);
    if (call->status == 200 && json_member(reply, expected_key))
        return reply;
    const char *message = cJSON_GetStringValue(json_member(json_member(reply, "error"), "message"));
    bool is_about_request = call->status == 413 || (call->status == 400 && message);
    error_set(error, is_about_request ? ERROR_INVALID : ERROR_UNAVAILABLE, NULL,
              "it answers %s with HTTP status %ld%s%.600s", call->path, call->status,
              message ? ": " : ", and not as honed does", message ? message : "");
    cJSON_Delete(reply);
    return NULL;
}

cJSON *link_call(struct link *link, const char *path, const cJSON *query, const char *body,
                 const char *expected_key, struct error *error)
{
    struct hone_call call = {.address = &link->address,
                             .cacert = link->settings->upstream_cacert,
                             .path = path,
                             .query = query,
                             .body = body,
                             .body_length = body ? strlen(body) : 0,
                             .connect_timeout_ms = CONNECT_TIMEOUT_MS,
                             .timeout_ms = CALL_TIMEOUT_MS,
                             .max_reply_bytes = MAX_REPLY_BYTES,
                             .needs_token = body != NULL,
                             .find_token = find_token,
                             .goes_on = is_in_time,
                             .poll_ms = POLL_MS,
                             .context = link};
    double began_s = clock_monotonic_s();
    link->token_error.message[0] = '\0';
    CURLcode result = hone_call_perform(&call, link->multi);
    link->last_call_s = clock_monotonic_s() - began_s;
    cJSON *reply = NULL;
    if (result == CURLE_OK)
        reply = read_reply(&call, expected_key, error);
    else if (*link->token_error.message)
        error_set(error, ERROR_SYSTEM, NULL, "%s", link->token_error.message);
    else if (result == CURLE_ABORTED_BY_CALLBACK)
        error_set(error, ERROR_UNAVAILABLE, NULL, "it did not answer in time");
    else
        error_set(error, ERROR_UNAVAILABLE, NULL, "%s%s", call.detail,
                  result == CURLE_PEER_FAILED_VERIFICATION ? " (see upstream-cacert)" : "");
    free(call.text);
    return reply;
}
