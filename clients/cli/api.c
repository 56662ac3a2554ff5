#include "clients/cli/api.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/token.h"
#include "clients/http/call.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

enum { CONNECT_TIMEOUT_MS = 5000, USUAL_PATIENCE_S = 30, TICK_MS = 250, MAX_REPLY_BYTES = 1 << 30 };

struct api {
    struct api_options options;
    struct hone_address address;
    CURLM *multi; /* keeps the connections between calls */
    char *refusal;
};

/* What the HTTP client's callbacks need. They fill in the error when they end the call. */
struct call_state {
    const struct api *api;
    const struct call *call;
    struct token token;
    struct error *error;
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

static bool find_token(struct hone_call *http)
{
    struct call_state *state = http->context;
    const struct api *api = state->api;
    if (!token_find(&state->token, api->options.token_file, api->address.is_loopback, state->error))
        return false;
    http->token = state->token.text;
    http->is_own_token = state->token.is_own;
    return true;
}

static bool is_not_interrupted(const struct call *call, struct error *error)
{
    return interrupt_level() <= call->interrupts_borne ||
           fail(error, ERROR_UNAVAILABLE, NULL, "interrupted");
}

static bool goes_on(struct hone_call *http)
{
    const struct call_state *state = http->context;
    const struct call *call = state->call;
    double patience_s = call->patience_s > 0 ? call->patience_s : USUAL_PATIENCE_S;
    if (!is_not_interrupted(call, state->error))
        return false;
    if (call->tick)
        call->tick(call->context);
    return hone_now_ms() - http->heard_at_ms <= patience_s * 1e3 ||
           fail(state->error, ERROR_UNAVAILABLE, NULL, "%s has been silent for %g s: is it hung?",
                http->address->shown, patience_s);
}

static bool explain_failure(const struct hone_call *http, CURLcode result, struct error *error)
{
    const char *url = http->address->shown;
    if (http->is_untrusted)
        return fail(error, ERROR_FORBIDDEN, NULL, "%s", http->detail);
    switch (result) {
    case CURLE_ABORTED_BY_CALLBACK:
        return false;
    case CURLE_OUT_OF_MEMORY:
        return fail_memory(error);
    case CURLE_WRITE_ERROR:
        errno = http->write_errno;
        return fail_errno(error, "cannot write the reply");
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_OPERATION_TIMEDOUT:
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "no daemon answers at %s (%s)\n"
                    "Start one with \"honed &\", or add --local to run one for this command.\n"
                    "If it runs elsewhere, give its address with --url or HONE_URL.",
                    url, curl_easy_strerror(result));
    case CURLE_PEER_FAILED_VERIFICATION:
        return fail(error, ERROR_FORBIDDEN, NULL,
                    "cannot trust %s: %s\nGive its certificate with --cacert FILE.", url,
                    http->detail);
    default:
        return fail(error, ERROR_UNAVAILABLE, NULL, "the call to %s broke off: %s", url,
                    http->detail);
    }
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
    struct call_state state = {api, call, .error = error};
    struct hone_call http = {.address = &api->address,
                             .cacert = api->options.cacert,
                             .method = call->method,
                             .path = call->path,
                             .query = call->query,
                             .body = call->body,
                             .body_length = call->body_length,
                             .connect_timeout_ms = CONNECT_TIMEOUT_MS,
                             .max_reply_bytes = MAX_REPLY_BYTES,
                             .sink = call->sink,
                             .needs_token = call->needs_token,
                             .gives_code = call->gives_code,
                             .find_token = find_token,
                             .goes_on = goes_on,
                             .poll_ms = TICK_MS,
                             .context = &state};
    CURLcode result = is_not_interrupted(call, error) ? hone_call_perform(&http, api->multi)
                                                      : CURLE_ABORTED_BY_CALLBACK;
    bool ok = result == CURLE_OK || explain_failure(&http, result, error);
    free(api->refusal);
    api->refusal = NULL;
    struct reply received = {http.text, ok ? cJSON_Parse(http.text) : NULL};
    if (ok && !(http.status / 100 == 2 &&
                (call->sink || http.status == 204 || cJSON_IsObject(received.json))))
        ok = refuse(api, http.status, &received, error);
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
