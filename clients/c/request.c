#include "clients/c/request.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/c/answer.h"
#include "clients/c/trust.h"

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

/* Repeats a call that was refused for want of the token, in what is left of its time. */
static CURLcode repeat_with_token(const struct hone *client, CURL *curl, long left_ms,
                                  uid_t *stranger)
{
    struct curl_slist *headers = curl_slist_append(NULL, client->authorization);
    if (!headers)
        return CURLE_OUT_OF_MEMORY;
    hone_trust_connect_directly(&client->address, curl);
    if (!client->address.is_named)
        hone_trust_check_listener(curl, stranger);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, MAX(left_ms, 1));
    CURLcode result = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return result;
}

static CURLcode transfer(const struct hone *client, const struct hone_request *request,
                         FILE *stream, long *status, uid_t *stranger)
{
    long timeout_ms = MIN(request->timeout_ms, (long)LONGEST_TIMEOUT_MS);
    double until_ms = hone_now_ms() + (double)timeout_ms;
    CURL *curl = curl_easy_init();
    char *url = url_of(client, request);
    CURLcode result = curl && url ? curl_easy_setopt(curl, CURLOPT_URL, url) : CURLE_OUT_OF_MEMORY;
    if (result == CURLE_OK) {
        hone_address_apply(&client->address, NULL, curl);
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, stream);
        if (request->body)
            curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
        result = curl_easy_perform(curl);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    }
    if (result == CURLE_OK && *status == 401 && *client->authorization) {
        rewind(stream);
        result = repeat_with_token(client, curl, (long)(until_ms - hone_now_ms()), stranger);
        fputc('\0', stream); /* the refusal may have been longer */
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
    uid_t stranger = HONE_NO_USER;
    FILE *stream = open_memstream(&reply->text, &length);
    CURLcode result =
        stream ? transfer(client, request, stream, &status, &stranger) : CURLE_OUT_OF_MEMORY;
    if (stream && fclose(stream) != 0)
        result = CURLE_OUT_OF_MEMORY;
    if (result == CURLE_OPERATION_TIMEDOUT)
        return EXPLAIN(reply, HONE_TIMED_OUT, "%.200s timed out: it did not answer within %ld ms",
                       url, request->timeout_ms);
    if (result == CURLE_COULDNT_CONNECT && stranger != HONE_NO_USER) {
        hone_trust_explain(&client->address, stranger, reply->message, sizeof reply->message);
        return HONE_REFUSED;
    }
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
