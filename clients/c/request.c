#include "clients/c/request.h"

#include <stdlib.h>
#include <string.h>

#include "clients/c/answer.h"

enum { MAX_REPLY_BYTES = 64 << 20, LONGEST_TIMEOUT_MS = 2000000000 };

#define EXPLAIN(reply, outcome, ...)                                                               \
    (snprintf((reply)->message, sizeof(reply)->message, __VA_ARGS__), outcome)

static size_t receive(char *bytes, size_t size, size_t count, void *stream)
{
    return ftell(stream) < MAX_REPLY_BYTES ? size * fwrite(bytes, size, count, stream) : 0;
}

/* What could not stand in a URL is escaped, so the query cannot be more than a query. */
static char *url_of(const struct hone *client, const struct hone_request *request)
{
    const char *query = request->query ? request->query : "";
    char *url = malloc(sizeof client->address.url + strlen(request->path) + 3 * strlen(query) + 1);
    if (!url)
        return NULL;
    char *end = url + sprintf(url, "%s%s%s", client->address.url, request->path, *query ? "?" : "");
    for (const unsigned char *at = (const unsigned char *)query; *at; at++)
        end += sprintf(end, *at > ' ' && *at < 0x7f && *at != '#' ? "%c" : "%%%02X", *at);
    return url;
}

static CURLcode transfer(const struct hone *client, const struct hone_request *request,
                         FILE *stream, long *status)
{
    CURL *curl = curl_easy_init();
    char *url = url_of(client, request);
    CURLcode result = curl && url ? curl_easy_setopt(curl, CURLOPT_URL, url) : CURLE_OUT_OF_MEMORY;
    if (result == CURLE_OK) {
        hone_address_apply(&client->address, NULL, curl);
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                         request->timeout_ms < LONGEST_TIMEOUT_MS ? request->timeout_ms
                                                                  : (long)LONGEST_TIMEOUT_MS);
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, stream);
        if (request->body)
            curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
        result = curl_easy_perform(curl);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    }
    curl_easy_cleanup(curl);
    free(url);
    return result;
}

static enum hone_outcome judge(const char *url, const struct hone_request *request, long status,
                               struct hone_reply *reply)
{
    reply->json = cJSON_Parse(reply->text);
    const char *message = hone_member_text(hone_member(reply->json, "error"), "message");
    if (status / 100 == 2 && hone_member(reply->json, request->expected_key))
        return HONE_ANSWERED;
    if (*message)
        return EXPLAIN(reply, status / 100 == 4 ? HONE_REFUSED : HONE_BROKEN, "%s", message);
    return EXPLAIN(reply, HONE_BROKEN,
                   "%.200s answers with HTTP status %ld, but not as honed does: check the address",
                   url, status);
}

enum hone_outcome hone_request_send(const struct hone *client, const struct hone_request *request,
                                    struct hone_reply *reply)
{
    const char *url = client->address.shown;
    *reply = (struct hone_reply){0};
    if (!client->has_address)
        return EXPLAIN(reply, HONE_BROKEN, HONE_BAD_ADDRESS, url);
    size_t length = 0;
    long status = 0;
    FILE *stream = open_memstream(&reply->text, &length);
    CURLcode result = stream ? transfer(client, request, stream, &status) : CURLE_OUT_OF_MEMORY;
    if (stream && fclose(stream) != 0)
        result = CURLE_OUT_OF_MEMORY;
    if (result == CURLE_OPERATION_TIMEDOUT)
        return EXPLAIN(reply, HONE_TIMED_OUT, "%.200s timed out: it did not answer within %ld ms",
                       url, request->timeout_ms);
    if (result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_HOST)
        return EXPLAIN(reply, HONE_BROKEN,
                       "no daemon answers at %.200s (%s): start honed, or set HONE_URL", url,
                       curl_easy_strerror(result));
    if (result != CURLE_OK)
        return EXPLAIN(reply, HONE_BROKEN, "the call to %.200s failed: %s", url,
                       curl_easy_strerror(result));
    return judge(url, request, status, reply);
}

void hone_reply_free(struct hone_reply *reply)
{
    free(reply->text);
    cJSON_Delete(reply->json);
}
