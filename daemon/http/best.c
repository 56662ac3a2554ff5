/* /best, its history, and /misses. */
#include <stdlib.h>

#include "daemon/core/metrics.h"
#include "daemon/http/route.h"
#include "daemon/request/fields.h"
#include "daemon/request/lookup_query.h"
#include "daemon/upstream/upstream.h"

static const char *const best_keys[] = {"kernel", "libraries", "exact", NULL};
static const char *const no_keys[] = {NULL};

bool reply_after_upstream(const struct http_request *request, struct http_reply *reply)
{
    struct upstream *upstream = request->service->upstream;
    return upstream && !request->has_asked_upstream &&
           (reply->awaited_round = upstream_ask(upstream)) != 0;
}

bool get_best(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct service *service = request->service;
    const struct node *node = service->node;
    struct lookup lookup;
    char *text = NULL;
    enum match match = MATCH_NONE;
    if (!lookup_query_read(node, request->catalog, request->query, best_keys, &lookup, error))
        return false;
    lookup.is_quick = request->is_on_http_thread;
    if (!best_cache_answer(service->best_cache, node, &lookup, &text, &match, error))
        return false;
    bool is_tuned = match == MATCH_EXACT || match == MATCH_SPAN;
    if (!is_tuned && reply_after_upstream(request, reply)) {
        free(text);
        return true;
    }
    metrics_note_lookup(node->metrics, match);
    if (!is_tuned && !lookup.subject.problem.op->is_run_by_client)
        misses_note(service->misses, &lookup.subject, node->devices);
    reply->printed_json = text;
    return text || lookup_query_explain_absence(node, &lookup, error);
}

bool get_history(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct subject subject;
    struct winner *winner = NULL;
    struct arena arena = {0};
    bool ok = fields_subject(node, request->catalog, request->query, no_keys, &subject, error) &&
              store_winner_history(node->store, &subject, &arena, &winner, error);
    if (ok) {
        reply->json = cJSON_CreateObject();
        wire_put_subject(reply->json, &subject);
    }
    cJSON *history = json_put_list(reply->json, "history");
    for (; ok && winner; winner = winner->next) {
        cJSON *object = json_put(history, NULL, wire_winner(winner, &subject.problem));
        json_put_string(object, "reason", winner->reason);
        if (winner->next)
            json_put_real(object, "speedup_vs_previous",
                          winner->next->time_us.median / winner->time_us.median);
    }
    arena_free(&arena);
    return ok;
}

/* Adds a miss to the list, unless it has been tuned since or its op has gone. */
static bool put_miss(cJSON *list, const struct node *node, const struct catalog *catalog,
                     const struct miss *miss, struct error *error)
{
    cJSON *request = allocated(cJSON_Parse(miss->request), error);
    struct subject subject;
    struct error ignored;
    struct arena arena = {0};
    struct winner *winners = NULL;
    bool is_known = request && fields_subject(node, catalog, request, no_keys, &subject, &ignored);
    bool ok =
        request && (!is_known || store_winners(node->store, &subject, &arena, &winners, error));
    if (ok && is_known && !winners) {
        cJSON *object = json_put_object(list, NULL);
        wire_put_subject(object, &subject);
        json_put_integer(object, "count", miss->count);
        json_put_raw(object, "request", miss->request);
    }
    arena_free(&arena);
    cJSON_Delete(request);
    return ok;
}

bool get_misses(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct arena arena = {0};
    size_t count = 0;
    const struct miss *misses = misses_list(request->service->misses, &arena, &count, error);
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "misses");
    bool ok = misses != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = put_miss(list, request->service->node, request->catalog, &misses[i], error);
    arena_free(&arena);
    return ok;
}
