#include "daemon/upstream/link.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clients/c/trust.h"
#include "daemon/core/token.h"
#include "tuner/base/text.h"

enum { CONNECT_WITHIN_S = 5, CALL_WITHIN_S = 20, LOOK_EVERY_MS = 50, MAX_REPLY_BYTES = 16 << 20 };

bool link_open(struct link *link, const struct settings *settings, const atomic_bool *stop,
               struct error *error)
{
    char token[TOKEN_SIZE];
    *link = (struct link){.settings = settings, .deadline = {INFINITY, stop}};
    if (!hone_address_read(&link->address, settings->upstream))
        return fail(error, ERROR_INVALID, NULL, "upstream: " HONE_BAD_ADDRESS, link->address.shown);
    if (settings->upstream_token_file && !token_read(settings->upstream_token_file, token, error))
        return fail_at(error, "upstream-token-file");
    if (settings->upstream_cacert && access(settings->upstream_cacert, R_OK) != 0)
        return fail_errno(error, "upstream-cacert: cannot read %s", settings->upstream_cacert);
    return (link->multi = allocated(curl_multi_init(), error)) != NULL;
}

void link_close(struct link *link)
{
    curl_multi_cleanup(link->multi);
}

/* One call, with all that it must free. */
struct transaction {
    CURL *curl;
    CURLU *url;
    struct curl_slist *headers;
    char *text;
    size_t length;
    char complaint[CURL_ERROR_SIZE];
};

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct transaction *transaction = context;
    size_t length = transaction->length + size * count;
    char *text = length <= MAX_REPLY_BYTES ? realloc(transaction->text, length + 1) : NULL;
    if (!text)
        return 0;
    *(char *)mempcpy(text + transaction->length, bytes, size * count) = '\0';
    transaction->text = text;
    transaction->length = length;
    return size * count;
}

static bool set_url(const struct link *link, const struct link_call *call, CURLU *url)
{
    char start[sizeof link->address.url + NAME_SIZE];
    text_format(start, sizeof start, "%s%s", link->address.url, call->path);
    bool ok = curl_url_set(url, CURLUPART_URL, start, 0) == CURLUE_OK;
    for (const cJSON *member = call->query ? call->query->child : NULL; ok && member;
         member = member->next) {
        char *pair = NULL;
        if (asprintf(&pair, "%s=%s", member->string, member->valuestring) < 0)
            return false;
        ok = curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE) ==
             CURLUE_OK;
        free(pair);
    }
    return ok;
}

/* The file is read each time, so a new token needs no restart. */
static bool set_token(const struct link *link, struct transaction *transaction, struct error *error)
{
    char token[TOKEN_SIZE], header[2 * TOKEN_SIZE];
    if (!token_read(link->settings->upstream_token_file, token, error))
        return false;
    text_format(header, sizeof header, "Authorization: Bearer %s", token);
    transaction->headers = allocated(curl_slist_append(NULL, header), error);
    curl_easy_setopt(transaction->curl, CURLOPT_HTTPHEADER, transaction->headers);
    hone_trust_connect_directly(&link->address, transaction->curl);
    return transaction->headers != NULL;
}

static bool prepare(const struct link *link, const struct link_call *call,
                    struct transaction *transaction, struct error *error)
{
    CURL *curl = transaction->curl = curl_easy_init();
    if (!curl || !(transaction->url = curl_url()) || !set_url(link, call, transaction->url))
        return fail_memory(error);
    hone_address_apply(&link->address, link->settings->upstream_cacert, curl);
    curl_easy_setopt(curl, CURLOPT_CURLU, transaction->url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_WITHIN_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)CALL_WITHIN_S);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transaction->complaint);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transaction);
    if (call->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    return !call->body || set_token(link, transaction, error);
}

/* Not curl_easy_perform, which could keep honed from stopping for a second. */
static bool perform(const struct link *link, struct transaction *transaction, struct error *error)
{
    int running = 1, left = 0;
    CURLMcode fault = curl_multi_add_handle(link->multi, transaction->curl);
    while (!fault && !(fault = curl_multi_perform(link->multi, &running)) && running &&
           !deadline_passed(&link->deadline, clock_monotonic_s()))
        fault = curl_multi_poll(link->multi, NULL, 0, LOOK_EVERY_MS, NULL);
    const CURLMsg *end = curl_multi_info_read(link->multi, &left);
    CURLcode result = end ? end->data.result : CURLE_OPERATION_TIMEDOUT;
    curl_multi_remove_handle(link->multi, transaction->curl);
    if (fault)
        return fail(error, ERROR_SYSTEM, NULL, "%s", curl_multi_strerror(fault));
    return result == CURLE_OK ||
           fail(error, ERROR_UNAVAILABLE, NULL, "%s%s",
                *transaction->complaint ? transaction->complaint : curl_easy_strerror(result),
                result == CURLE_PEER_FAILED_VERIFICATION ? " (see upstream-cacert)" : "");
}

/* An upstream that another user runs on this machine wants the token for reading too. */
static bool repeat_if_token_is_wanted(const struct link *link, struct transaction *transaction,
                                      struct error *error)
{
    long status = 0;
    curl_easy_getinfo(transaction->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status != 401 || transaction->headers || !link->settings->upstream_token_file)
        return true;
    transaction->length = 0;
    free(transaction->text);
    transaction->text = NULL;
    if (set_token(link, transaction, error))
        return perform(link, transaction, error);
    error->code = ERROR_SYSTEM;
    return false;
}

static cJSON *judge(const struct link_call *call, const struct transaction *transaction,
                    struct error *error)
{
    long status = 0;
    curl_easy_getinfo(transaction->curl, CURLINFO_RESPONSE_CODE, &status);
    cJSON *reply = transaction->text ? json_parse_object(transaction->text, transaction->length,
                                                         "the reply", error)
                                     : NULL;
    if (status == 200 && json_member(reply, call->expected_key))
        return reply;
    const char *message = cJSON_GetStringValue(json_member(json_member(reply, "error"), "message"));
    bool is_about_request = status == 413 || (status == 400 && message);
    error_set(error, is_about_request ? ERROR_INVALID : ERROR_UNAVAILABLE, NULL,
              "it answers %s with HTTP status %ld%s%.600s", call->path, status,
              message ? ": " : ", and not as honed does", message ? message : "");
    cJSON_Delete(reply);
    return NULL;
}

cJSON *link_call(struct link *link, const struct link_call *call, struct error *error)
{
    struct transaction transaction = {0};
    double began_s = clock_monotonic_s();
    bool is_ready = prepare(link, call, &transaction, error);
    if (!is_ready)
        error->code = ERROR_SYSTEM;
    cJSON *reply = is_ready && perform(link, &transaction, error) &&
                           repeat_if_token_is_wanted(link, &transaction, error)
                       ? judge(call, &transaction, error)
                       : NULL;
    link->last_call_s = clock_monotonic_s() - began_s;
    curl_easy_cleanup(transaction.curl);
    curl_url_cleanup(transaction.url);
    curl_slist_free_all(transaction.headers);
    free(transaction.text);
    return reply;
}
