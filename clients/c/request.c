#include "clients/c/request.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/c/answer.h"

enum { MAX_REPLY_BYTES = 64 << 20, LONGEST_TIMEOUT_MS = 2000000000 };

#define EXPLAIN(reply, outcome, ...)                                                               \
    (snprintf((reply)->message, sizeof(reply)->message, __VA_ARGS__), outcome)

static enum hone_outcome read_reply(const char *url, const char *expected_key, long status,
                                    struct hone_reply *reply)
{
    reply->json = cJSON_Parse(reply->text);
    const char *message = hone_member_text(hone_member(reply->json, "error"), "message");
    if (status / 100 == 2 && hone_member(reply->json, expected_key))
        return HONE_ANSWERED;
    if (*message)
        return EXPLAIN(reply, status / 100 == 4 ? HONE_REFUSED : HONE_BROKEN, "%s", message);
    return EXPLAIN(reply, HONE_BROKEN,
                   "%.200s answers with HTTP status %ld, but not as honed does: check the address",
                   url, status);
}

enum hone_outcome hone_request_send(const struct hone *client, struct hone_call call,
                                    const char *expected_key, struct hone_reply *reply)
{
    const char *url = client->address.shown;
    *reply = (struct hone_reply){0};
    if (!client->has_address)
        return EXPLAIN(reply, HONE_BROKEN, HONE_BAD_ADDRESS, url);
    call.address = &client->address;
    call.body_length = call.body ? strlen(call.body) : 0;
    call.timeout_ms = MIN(call.timeout_ms, (long)LONGEST_TIMEOUT_MS);
    call.max_reply_bytes = MAX_REPLY_BYTES;
    call.token = client->token;
    CURLcode result = hone_call_perform(&call, NULL);
    reply->text = call.text;
    if (result == CURLE_OPERATION_TIMEDOUT)
        return EXPLAIN(reply, HONE_TIMED_OUT, "%.200s timed out: it did not answer within %ld ms",
                       url, call.timeout_ms);
    if (call.is_untrusted)
        return EXPLAIN(reply, HONE_REFUSED, "%s", call.detail);
    if (result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_HOST)
        return EXPLAIN(reply, HONE_BROKEN,
                       "no daemon answers at %.200s (%s): start honed, or set HONE_URL", url,
                       curl_easy_strerror(result));
    if (result != CURLE_OK)
        return EXPLAIN(reply, HONE_BROKEN, "the call to %.200s failed: %s", url,
                       curl_easy_strerror(result));
    return read_reply(url, expected_key, call.status, reply);
}

void hone_reply_free(struct hone_reply *reply)
{
    free(reply->text);
    cJSON_Delete(reply->json);
}
