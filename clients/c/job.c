/* hone_tune, hone_wait and hone_cancel. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "clients/c/answer.h"
#include "clients/c/request.h"

enum { ASK_AGAIN_MS = 100 };

/* The daemon reads "1024" as 1024, so every value can stay a string. */
static cJSON *json_of_query(const char *query)
{
    char *copy = strdup(query + (*query == '?')), *rest = copy;
    cJSON *object = copy ? cJSON_CreateObject() : NULL;
    for (char *pair; object && (pair = strsep(&rest, "&"));) {
        const char *key = strsep(&pair, "=");
        char *value = curl_easy_unescape(NULL, pair ? pair : "", 0, NULL);
        if (*key && !cJSON_AddStringToObject(object, key, value)) {
            cJSON_Delete(object);
            object = NULL;
        }
        curl_free(value);
    }
    free(copy);
    return object;
}

/* Each member's value stays the text that the caller wrote, as cJSON would print a large seed with
 * another last digit. */
static cJSON *json_of_text(const char *text)
{
    cJSON *parsed = cJSON_ParseWithOpts(text, NULL, true);
    cJSON *object = parsed ? cJSON_CreateObject() : NULL;
    for (const cJSON *member = object ? parsed->child : NULL; object && member;
         member = member->next) {
        cJSON *key = cJSON_ParseWithOpts(strchr(text, '"'), &text, false);
        const char *start = key ? strchr(text, ':') + 1 : NULL;
        cJSON *value = start ? cJSON_ParseWithOpts(start, &text, false) : NULL;
        char *written = value ? strndup(start, (size_t)(text - start)) : NULL;
        if (!written || !cJSON_AddRawToObject(object, member->string, written)) {
            cJSON_Delete(object);
            object = NULL;
        }
        free(written);
        cJSON_Delete(key);
        cJSON_Delete(value);
    }
    cJSON_Delete(parsed);
    return object;
}

/* The caller frees it with cJSON_free. */
static char *body_of(const char *request)
{
    request += strspn(request, " \t\r\n");
    cJSON *json = *request == '{' ? json_of_text(request) : json_of_query(request);
    cJSON_DeleteItemFromObjectCaseSensitive(json, "wait");
    char *body = json && cJSON_AddFalseToObject(json, "wait") ? cJSON_PrintUnformatted(json) : NULL;
    cJSON_Delete(json);
    return body;
}

long hone_tune(struct hone *client, const char *request)
{
    if (!client)
        return 0;
    char *body = body_of(request ? request : "");
    if (!body) {
        hone_client_fail(client, "the request is neither a query nor one JSON object");
        return 0;
    }
    struct hone_call post = {
        .path = "/bench", .body = body, .timeout_ms = atomic_load(&client->timeout_ms)};
    struct hone_reply reply;
    if (hone_request_send(client, post, "id", &reply) != HONE_ANSWERED)
        hone_client_fail(client, reply.message);
    double id = cJSON_GetNumberValue(hone_member(reply.json, "id"));
    hone_reply_free(&reply);
    cJSON_free(body);
    return id > 0 && id < (double)LONG_MAX ? (long)id : 0;
}

static enum hone_state state_of(const cJSON *job)
{
    static const char *const names[] = {[HONE_QUEUED] = "queued",
                                        [HONE_RUNNING] = "running",
                                        [HONE_DONE] = "done",
                                        [HONE_CANCELLED] = "cancelled",
                                        [HONE_FAILED] = "failed"};
    enum hone_state state = HONE_FAILED;
    while (state > HONE_UNKNOWN && strcmp(names[state], hone_member_text(job, "state")) != 0)
        state--;
    return state;
}

/* Sends one request about a job. A time-out is no failure if the request has a query, which asks
 * the daemon to wait. */
static enum hone_state ask(struct hone *client, long job, const char *method, const char *query,
                           long timeout_ms)
{
    char path[32];
    snprintf(path, sizeof path, "/jobs/%ld", job);
    struct hone_call call = {
        .method = method, .path = path, .query_text = query, .timeout_ms = timeout_ms};
    struct hone_reply reply;
    enum hone_outcome outcome = hone_request_send(client, call, "state", &reply);
    enum hone_state state = outcome == HONE_ANSWERED ? state_of(reply.json) : HONE_UNKNOWN;
    if (state == HONE_FAILED)
        hone_client_fail(client, hone_member_text(reply.json, "message"));
    if (state == HONE_UNKNOWN && !(query && outcome == HONE_TIMED_OUT))
        hone_client_fail(client, reply.message);
    if (state >= HONE_DONE)
        hone_client_forget(client);
    hone_reply_free(&reply);
    return state;
}

enum hone_state hone_wait(struct hone *client, long job, long wait_ms)
{
    /* hone_tune gave 0, and hone_error still says why. */
    if (!client || job == 0)
        return HONE_UNKNOWN;
    double until_ms = hone_now_ms() + (double)(wait_ms < LONG_MAX / 2 ? wait_ms : LONG_MAX / 2);
    for (long left_ms; (left_ms = (long)(until_ms - hone_now_ms())) > 0;) {
        enum hone_state state = ask(client, job, "GET", "wait=true", left_ms);
        if (state >= HONE_DONE)
            return state;
        if (state == HONE_UNKNOWN || until_ms - hone_now_ms() < ASK_AGAIN_MS)
            break;
        /* The daemon has too many waiting clients. */
        nanosleep(&(struct timespec){.tv_nsec = ASK_AGAIN_MS * 1000000L}, NULL);
    }
    return ask(client, job, "GET", NULL, atomic_load(&client->timeout_ms));
}

enum hone_state hone_cancel(struct hone *client, long job)
{
    if (!client || job == 0)
        return HONE_UNKNOWN;
    return ask(client, job, "DELETE", NULL, atomic_load(&client->timeout_ms));
}
