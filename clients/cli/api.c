#include "clients/cli/api.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "clients/c/trust.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/token.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

enum { CONNECT_TIMEOUT_S = 5, USUAL_PATIENCE_S = 30, TICK_MS = 250, MAX_REPLY_BYTES = 1 << 30 };

struct api {
    struct api_options options;
    struct hone_address address;
    CURLM *multi; /* keeps the connections between calls */
    char *refusal;
};

struct transfer {
    const struct call *call;
    CURL *curl;
    struct curl_slist *headers;
    FILE *stream; /* collects `text` */
    char *text;
    size_t length;
    long status;
    double heard_at_s;
    bool done;
    CURLcode result;
    int write_errno;
    uid_t stranger; /* the user of a listener that was refused */
    char detail[CURL_ERROR_SIZE];
};

struct api *api_open(const struct api_options *options, struct error *error)
{
    struct api *api = allocated(calloc(1, sizeof *api), error);
    if (!api)
        return NULL;
    api->options = *options;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if ((hone_address_read(&api->address, options->url) ||
         fail(error, ERROR_INVALID, NULL, HONE_BAD_ADDRESS, api->address.shown)) &&
        (api->multi = allocated(curl_multi_init(), error)))
        return api;
    api_close(api);
    return NULL;
}

void api_close(struct api *api)
{
    if (!api)
        return;
    curl_multi_cleanup(api->multi);
    curl_global_cleanup();
    free(api->refusal);
    free(api);
}

const char *api_url(const struct api *api)
{
    return api->address.shown;
}

const char *api_refusal(const struct api *api)
{
    return api->refusal;
}

void reply_free(struct reply *reply)
{
    free(reply->text);
    cJSON_Delete(reply->json);
    *reply = (struct reply){0};
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    bool to_sink = transfer->call->sink && transfer->status / 100 == 2;
    errno = EFBIG;
    size_t written =
        to_sink || ftell(transfer->stream) < MAX_REPLY_BYTES
            ? fwrite(bytes, size, count, to_sink ? transfer->call->sink : transfer->stream)
            : 0;
    transfer->write_errno = errno;
    transfer->heard_at_s = clock_monotonic_s();
    return written * size;
}

static bool set_url(const struct api *api, const struct transfer *transfer, struct error *error)
{
    char *url = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&url, &length);
    if (!stream)
        return fail_memory(error);
    fprintf(stream, "%s%s", api->address.url, transfer->call->path);
    const cJSON *query = transfer->call->query, *member = NULL;
    bool ok = true;
    cJSON_ArrayForEach (member, query) {
        char *printed =
            cJSON_IsString(member) ? NULL : json_print(cJSON_Duplicate(member, true), error);
        const char *text = cJSON_IsString(member) ? member->valuestring : printed;
        char *key = curl_easy_escape(transfer->curl, member->string, 0);
        char *value = text ? curl_easy_escape(transfer->curl, text, 0) : NULL;
        if ((ok = ok && key && value))
            fprintf(stream, "%c%s=%s", member == query->child ? '?' : '&', key, value);
        curl_free(key);
        curl_free(value);
        free(printed);
    }
    ok = text_stream_close(stream, &url) && ok &&
         curl_easy_setopt(transfer->curl, CURLOPT_URL, url) == CURLE_OK;
    free(url);
    return ok || fail_memory(error);
}

static bool add_header(struct transfer *transfer, const char *header, struct error *error)
{
    struct curl_slist *headers = allocated(curl_slist_append(transfer->headers, header), error);
    transfer->headers = headers ? headers : transfer->headers;
    return headers != NULL;
}

/* The user's own token was not asked for by name, so it goes only to a listener on this machine
 * that has been checked. Other tokens and code go unchecked only to an address that the user named.
 */
static bool set_token(const struct api *api, struct transfer *transfer, struct error *error)
{
    const struct call *call = transfer->call;
    struct token token = {0};
    char header[TOKEN_SIZE + 32];
    if (call->needs_token &&
        !token_find(&token, api->options.token_file, api->address.is_loopback, error))
        return false;
    if (*token.text || call->gives_code)
        hone_trust_connect_directly(&api->address, transfer->curl);
    if (token.is_own || (!api->address.is_named && (call->needs_token || call->gives_code)))
        hone_trust_check_listener(transfer->curl, &transfer->stranger);
    text_format(header, sizeof header, "Authorization: Bearer %s", token.text);
    return !*token.text || add_header(transfer, header, error);
}

static bool has_token(const struct api *api)
{
    struct token token;
    struct error ignored; /* a token that cannot be read is reported when it is to be sent */
    return !token_find(&token, api->options.token_file, api->address.is_loopback, &ignored) ||
           *token.text;
}

static bool prepare(const struct api *api, struct transfer *transfer, struct error *error)
{
    const struct call *call = transfer->call;
    CURL *curl = transfer->curl = curl_easy_init();
    if (!curl || !(transfer->stream = open_memstream(&transfer->text, &transfer->length)))
        return fail_memory(error);
    hone_address_apply(&api->address, api->options.cacert, curl);
    if (!set_url(api, transfer, error) || !set_token(api, transfer, error) ||
        (call->body && !add_header(transfer, "Content-Type: application/json", error)))
        return false;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->detail);
    if (call->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body_length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    }
    return curl_multi_add_handle(api->multi, curl) == CURLM_OK || fail_memory(error);
}

/* Moves every transfer on, as a call made by a tick shares the handle with the call that ticks. */
static bool advance(struct api *api)
{
    int count = 0;
    if (curl_multi_perform(api->multi, &count) != CURLM_OK)
        return false;
    for (const CURLMsg *message; (message = curl_multi_info_read(api->multi, &count));) {
        char *context = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        struct transfer *transfer = (struct transfer *)(void *)context;
        transfer->done = true;
        transfer->result = message->data.result;
        curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    }
    return true;
}

static bool explain_failure(const struct api *api, const struct transfer *transfer,
                            struct error *error)
{
    const char *url = api->address.shown;
    const char *detail =
        *transfer->detail ? transfer->detail : curl_easy_strerror(transfer->result);
    if (transfer->result == CURLE_COULDNT_CONNECT && transfer->stranger != HONE_NO_USER) {
        char message[sizeof error->message];
        hone_trust_explain(&api->address, transfer->stranger, message, sizeof message);
        return fail(error, ERROR_FORBIDDEN, NULL, "%s", message);
    }
    switch (transfer->result) {
    case CURLE_WRITE_ERROR:
        errno = transfer->write_errno;
        return fail_errno(error, "cannot write the reply");
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_OPERATION_TIMEDOUT:
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "no daemon answers at %s (%s)\n"
                    "Start one with \"honed &\", or add --local to run one for this command.\n"
                    "If it runs elsewhere, give its address with --url or HONE_URL.",
                    url, curl_easy_strerror(transfer->result));
    case CURLE_PEER_FAILED_VERIFICATION:
        return fail(error, ERROR_FORBIDDEN, NULL,
                    "cannot trust %s: %s\nGive its certificate with --cacert FILE.", url, detail);
    default:
        return fail(error, ERROR_UNAVAILABLE, NULL, "the call to %s broke off: %s", url, detail);
    }
}

static bool perform(struct api *api, struct transfer *transfer, struct error *error)
{
    const struct call *call = transfer->call;
    double patience_s = call->patience_s > 0 ? call->patience_s : USUAL_PATIENCE_S;
    transfer->heard_at_s = clock_monotonic_s();
    while (interrupt_level() <= call->interrupts_borne) {
        if (!advance(api))
            return fail_memory(error);
        if (call->tick && !transfer->done)
            call->tick(call->context);
        if (transfer->done)
            return transfer->result == CURLE_OK || explain_failure(api, transfer, error);
        if (clock_monotonic_s() - transfer->heard_at_s > patience_s)
            return fail(error, ERROR_UNAVAILABLE, NULL, "%s has been silent for %g s: is it hung?",
                        api->address.shown, patience_s);
        curl_multi_poll(api->multi, NULL, 0, TICK_MS, NULL);
    }
    return fail(error, ERROR_UNAVAILABLE, NULL, "interrupted");
}

static bool refuse(struct api *api, long status, struct reply *reply, struct error *error)
{
    const cJSON *refusal = json_member(reply->json, "error");
    if (status / 100 == 2 || !*reply_text(refusal, "message"))
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "%s answers with HTTP status %ld, but not as honed does: check the address",
                    api->address.shown, status);
    api->refusal = reply->text;
    reply->text = NULL;
    return fail(error, status == 404 ? ERROR_NOT_FOUND : ERROR_INVALID,
                reply_text(refusal, "field"), "%s%s", reply_text(refusal, "message"),
                status == 401 ? "\nGive the token with --token-file FILE or HONE_TOKEN. "
                                "That of honed.service is /var/lib/hone/token."
                              : "");
}

bool api_call(struct api *api, const struct call *call, struct reply *reply, struct error *error)
{
    struct transfer transfer = {.call = call, .stranger = HONE_NO_USER};
    bool ok = prepare(api, &transfer, error) && perform(api, &transfer, error);
    curl_multi_remove_handle(api->multi, transfer.curl);
    curl_easy_cleanup(transfer.curl);
    curl_slist_free_all(transfer.headers);
    if (transfer.stream && !text_stream_close(transfer.stream, &transfer.text) && ok)
        ok = fail_memory(error);
    if (ok && transfer.status == 401 && !call->needs_token && has_token(api)) {
        struct call with_token = *call;
        with_token.needs_token = true;
        free(transfer.text);
        return api_call(api, &with_token, reply, error);
    }
    free(api->refusal);
    api->refusal = NULL;
    struct reply received = {transfer.text, ok ? cJSON_Parse(transfer.text) : NULL};
    if (ok && !(transfer.status / 100 == 2 &&
                (call->sink || transfer.status == 204 || cJSON_IsObject(received.json))))
        ok = refuse(api, transfer.status, &received, error);
    if (!ok || !reply)
        reply_free(&received);
    if (reply)
        *reply = received;
    return ok;
}

bool api_send(struct api *api, const struct call *call, const cJSON *body, struct reply *reply,
              struct error *error)
{
    char *text = json_print(cJSON_Duplicate(body, true), error);
    struct call sending = *call;
    sending.body = text;
    sending.body_length = text ? strlen(text) : 0;
    if (reply)
        *reply = (struct reply){0};
    bool ok = text && api_call(api, &sending, reply, error);
    free(text);
    return ok;
}
