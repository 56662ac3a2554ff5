#include "clients/http/call.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "clients/http/trust.h"

enum { USUAL_POLL_MS = 1000 };

/* A call makes one attempt, or a second with the token. */
struct attempt {
    struct hone_call *call;
    CURL *curl;
    struct curl_slist *headers;
    FILE *reply;    /* It collects the call's `text`. */
    uid_t stranger; /* This is the user of a listener that was refused. */
    bool is_done;
    CURLcode result;
};

double hone_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    const struct attempt *attempt = context;
    struct hone_call *call = attempt->call;
    curl_easy_getinfo(attempt->curl, CURLINFO_RESPONSE_CODE, &call->status);
    size_t written = 0;
    errno = EFBIG;
    if (call->sink && call->status / 100 == 2)
        written = fwrite(bytes, size, count, call->sink);
    else if (ftell(attempt->reply) + (long)(size * count) <= call->max_reply_bytes)
        written = fwrite(bytes, size, count, attempt->reply);
    call->write_errno = errno;
    call->heard_at_ms = hone_now_ms();
    return written * size;
}

static bool write_pair(FILE *url, CURL *curl, char separator, const cJSON *member)
{
    char *printed = cJSON_IsString(member) ? NULL : cJSON_PrintUnformatted(member);
    const char *text = cJSON_IsString(member) ? member->valuestring : printed;
    char *key = curl_easy_escape(curl, member->string, 0);
    char *value = text ? curl_easy_escape(curl, text, 0) : NULL;
    bool ok = key && value && fprintf(url, "%c%s=%s", separator, key, value) > 0;
    curl_free(key);
    curl_free(value);
    cJSON_free(printed);
    return ok;
}

/* What could not stand in a URL is escaped, so a query cannot be more than a query. */
static bool set_url(const struct hone_call *call, CURL *curl)
{
    char *url = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&url, &length);
    if (!out)
        return false;
    const char *text = call->query_text ? call->query_text : "";
    bool ok = fprintf(out, "%s%s%s", call->address->url, call->path, *text ? "?" : "") > 0;
    for (const unsigned char *at = (const unsigned char *)text; ok && *at; at++)
        ok = fprintf(out, *at > ' ' && *at < 0x7f && *at != '#' ? "%c" : "%%%02X", *at) > 0;
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, call->query)
        ok = ok && write_pair(out, curl, member == call->query->child ? '?' : '&', member);
    ok = fclose(out) == 0 && ok && url && curl_easy_setopt(curl, CURLOPT_URL, url) == CURLE_OK;
    free(url);
    return ok;
}

static bool add_header(struct attempt *attempt, const char *start, const char *value)
{
    char *line = NULL;
    if (asprintf(&line, "%s %s", start, value) < 0)
        return false;
    struct curl_slist *headers = curl_slist_append(attempt->headers, line);
    free(line);
    if (headers)
        attempt->headers = headers;
    return headers != NULL;
}

static bool has_token(const struct hone_call *call)
{
    return call->token && *call->token;
}

/* Decides which certificates, proxies and listeners the attempt may use. */
static void set_trust(struct attempt *attempt, bool wants_token)
{
    const struct hone_call *call = attempt->call;
    CURL *curl = attempt->curl;
    const char *cacert = call->cacert ? call->cacert : getenv("HONE_CACERT");
    if (call->is_to_self) {
        /* A new connection each time shows that connections are still being accepted. */
        curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    } else if (cacert && *cacert) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, cacert);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL); /* Else the system's folder counts too. */
    }
    if (call->address->is_loopback || call->is_to_self) /* A proxy would reach its own machine. */
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    bool sends_token = wants_token && has_token(call);
    if (sends_token || call->gives_code)
        hone_trust_connect_directly(call->address, curl);
    /* The user's own token goes only to a listener on this machine that has been checked. Other
     * tokens and code are exchanged unchecked only with an address that the user named. */
    if ((sends_token && call->is_own_token) ||
        (!call->address->is_named && (wants_token || call->gives_code)))
        hone_trust_check_listener(curl, &attempt->stranger);
}

static bool prepare(struct attempt *attempt, bool wants_token, long timeout_ms)
{
    struct hone_call *call = attempt->call;
    CURL *curl = attempt->curl = curl_easy_init();
    if (!curl || !(attempt->reply = open_memstream(&call->text, &call->length)) ||
        !set_url(call, curl) ||
        (wants_token && has_token(call) &&
         !add_header(attempt, "Authorization: Bearer", call->token)) ||
        (call->body && !add_header(attempt, "Content-Type:", "application/json")))
        return false;
    set_trust(attempt, wants_token);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, attempt->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hone/" HONE_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* Else a time-out waits for a name server. */
#endif
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, call->connect_timeout_ms);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, attempt);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, attempt);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->detail);
    if (call->method && strcmp(call->method, "HEAD") == 0)
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    if (call->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body_length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    }
    return true;
}

/* A call that `goes_on` makes shares `multi` with the one that waits, so any attempt may end. */
static bool advance(CURLM *multi)
{
    int count = 0;
    if (curl_multi_perform(multi, &count) != CURLM_OK)
        return false;
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
        char *context = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        struct attempt *attempt = (struct attempt *)(void *)context;
        attempt->is_done = true;
        attempt->result = message->data.result;
        curl_easy_getinfo(attempt->curl, CURLINFO_RESPONSE_CODE, &attempt->call->status);
    }
    return true;
}

/* curl_easy_perform would not do, as it can take a second to notice that it should give up. */
static CURLcode await_reply(struct attempt *attempt, CURLM *multi)
{
    struct hone_call *call = attempt->call;
    while (advance(multi)) {
        bool gives_up = !attempt->is_done && call->goes_on && !call->goes_on(call);
        if (attempt->is_done)
            return attempt->result;
        if (gives_up)
            return CURLE_ABORTED_BY_CALLBACK;
        if (curl_multi_poll(multi, NULL, 0, call->poll_ms ? call->poll_ms : USUAL_POLL_MS, NULL))
            return CURLE_RECV_ERROR;
    }
    return CURLE_OUT_OF_MEMORY;
}

static CURLcode make_attempt(struct hone_call *call, CURLM *multi, bool wants_token,
                             long timeout_ms)
{
    struct attempt attempt = {.call = call, .stranger = HONE_NO_USER};
    CURLcode result = CURLE_OUT_OF_MEMORY;
    free(call->text);
    call->text = NULL;
    call->heard_at_ms = hone_now_ms();
    if (prepare(&attempt, wants_token, timeout_ms) &&
        curl_multi_add_handle(multi, attempt.curl) == CURLM_OK) {
        result = await_reply(&attempt, multi);
        curl_multi_remove_handle(multi, attempt.curl);
    }
    curl_easy_cleanup(attempt.curl);
    curl_slist_free_all(attempt.headers);
    if (attempt.reply && (fclose(attempt.reply) != 0 || !call->text) && result == CURLE_OK)
        result = CURLE_OUT_OF_MEMORY;
    call->is_untrusted = result == CURLE_COULDNT_CONNECT && attempt.stranger != HONE_NO_USER;
    if (call->is_untrusted)
        hone_trust_explain(call->address, attempt.stranger, call->detail, sizeof call->detail);
    return result;
}

/* A daemon that another user runs on this machine wants the token for reading too. The second
 * attempt has what is left of the call's time. */
static CURLcode make_attempts(struct hone_call *call, CURLM *multi)
{
    double until_ms = hone_now_ms() + (double)call->timeout_ms;
    if (!call->needs_token) {
        CURLcode result = make_attempt(call, multi, false, call->timeout_ms);
        if (result != CURLE_OK || call->status != 401)
            return result;
    }
    if (call->find_token && !call->find_token(call))
        return CURLE_ABORTED_BY_CALLBACK;
    if (!call->needs_token && !has_token(call))
        return CURLE_OK;
    long left_ms = (long)(until_ms - hone_now_ms());
    return make_attempt(call, multi, true, call->timeout_ms ? MAX(left_ms, 1) : 0);
}

CURLcode hone_call_perform(struct hone_call *call, CURLM *multi)
{
    CURLM *used = multi ? multi : curl_multi_init();
    CURLcode result = used ? make_attempts(call, used) : CURLE_OUT_OF_MEMORY;
    if (!multi)
        curl_multi_cleanup(used);
    if (result != CURLE_OK && !*call->detail)
        snprintf(call->detail, sizeof call->detail, "%s", curl_easy_strerror(result));
    return result;
}
