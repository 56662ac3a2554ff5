/* /best, its history, and /misses. */
#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/metrics.h"
#include "daemon/request/fields.h"
#include "daemon/request/lookup_query.h"
#include "daemon/store/peak_store.h"
#include "daemon/upstream/upstream.h"
#include "daemon/winners/memo.h"

static const char *const best_keys[] = {"kernel", "libraries", "exact", NULL};
static const char *const no_keys[] = {NULL};

static cJSON *wire_winner(const struct winner *winner, const struct problem *problem)
{
    struct score score = {winner->kernel, winner->library, &winner->config, winner->time_us,
                          winner->samples};
    cJSON *object = wire_score(&score, problem);
    json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
    json_put_boolean(object, "noisy", winner->noisy);
    if (winner->job_id)
        json_put_integer(object, "job", winner->job_id);
    else
        json_put_raw(object, "job", "null");
    json_put_boolean(object, "imported", winner->origin[0] != '\0');
    json_put_string(object, "measured_at", winner->measured_at);
    json_put(object, "measured_with", wire_provenance(&winner->provenance));
    return object;
}

/* Those that pass the lookup's filters, and that are legal for the shape asked. */
static void put_ties(cJSON *object, const struct node *node, const struct lookup *lookup,
                     const struct winner *winner)
{
    cJSON *ties = json_put(object, "ties", cJSON_Parse(winner->ties));
    struct facts facts = device_facts(lookup->subject.device, &lookup->subject.conditions);
    for (cJSON *tie = ties ? ties->child : NULL, *next; tie; tie = next) {
        next = tie->next;
        const char *name = cJSON_GetStringValue(json_member(tie, "kernel"));
        struct candidate candidate = {
            .kernel = name ? catalog_kernel(node->catalog, name, NULL, NULL) : NULL};
        struct error ignored;
        if (!candidate.kernel || !lookup_admits(lookup, name, candidate.kernel->library) ||
            !config_from_json(json_member(tie, "config"), &candidate.config, &ignored) ||
            !candidate_is_legal(&candidate, &lookup->subject.problem, &facts))
            cJSON_Delete(cJSON_DetachItemViaPointer(ties, tie));
    }
}

static char *print_answer(const struct node *node, const struct lookup *lookup,
                          const struct answer *answer, bool exact, struct error *error)
{
    struct subject tuned = lookup->subject;
    struct candidate candidate;
    tuned.problem = answer->tuned_for;
    double roofline_us = 0;
    if (!store_roofline_time(node->store, &tuned, &roofline_us, error))
        return NULL;
    cJSON *object = wire_winner(answer->winner, &tuned.problem);
    wire_put_roofline(object, answer->winner->time_us.median, roofline_us);
    wire_put_subject(object, &lookup->subject);
    json_put_string(object, "match", exact ? "exact" : "nearest");
    if (!exact)
        json_put(object, "tuned_for", wire_problem(&tuned.problem));
    json_put_string(object, "stale", winner_examine(node, &tuned, answer->winner, &candidate));
    put_ties(object, node, lookup, answer->winner);
    return json_print(object, error);
}

bool reply_after_upstream(const struct http_request *request, struct http_reply *reply)
{
    struct upstream *upstream = request->service->upstream;
    return upstream && !request->has_asked_upstream &&
           (reply->awaited_round = upstream_ask(upstream)) != 0;
}

struct delivery {
    const struct http_request *request;
    struct http_reply *reply;
    struct error *error;
    bool ok;
};

static void deliver(void *context, const struct remark *remark)
{
    struct delivery *delivery = context;
    const struct service *service = delivery->request->service;
    if (remark->match != MATCH_EXACT && reply_after_upstream(delivery->request, delivery->reply)) {
        delivery->ok = true;
        return;
    }
    metrics_note_lookup(service->node->metrics, remark->match);
    if (remark->match != MATCH_EXACT)
        misses_note_request(service->misses, remark->missed);
    delivery->ok = remark->match == MATCH_NONE
                       ? fail(delivery->error, ERROR_NOT_FOUND, NULL, "%s", remark->text)
                       : allocated(delivery->reply->printed_json = strdup(remark->text),
                                   delivery->error) != NULL;
}

static void work_out(const struct http_request *request, const struct memo_stamp *stamp,
                     const struct lookup *lookup, const struct answer *answer,
                     struct delivery *delivery)
{
    const struct node *node = request->service->node;
    struct error *error = delivery->error, absence;
    bool exact = answer->winner && problem_equal(&answer->tuned_for, &lookup->subject.problem);
    char *missed = exact ? NULL : json_print(wire_request(&lookup->subject, node->devices), error);
    char *text = answer->winner ? print_answer(node, lookup, answer, exact, error) : NULL;
    struct remark remark = {exact ? MATCH_EXACT : MATCH_NEAREST, text, exact ? "" : missed};
    if (!answer->winner) {
        lookup_query_explain_absence(node, lookup, error);
        absence = *error;
        remark = (struct remark){MATCH_NONE,
                                 error->code == ERROR_NOT_FOUND ? absence.message : NULL, missed};
    }
    if (remark.text && remark.missed) {
        memo_keep(request->service->memo, stamp, request->query, &remark);
        deliver(delivery, &remark);
    }
    free(text);
    free(missed);
}

bool get_best(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct service *service = request->service;
    struct memo_stamp stamp = memo_stamp(service->memo, service->node);
    struct delivery delivery = {request, reply, error, false};
    if (memo_recall(service->memo, &stamp, request->query, deliver, &delivery))
        return delivery.ok;
    struct lookup lookup;
    struct answer answer;
    struct arena arena = {0};
    if (lookup_query_read(service->node, request->query, best_keys, &lookup, error) &&
        lookup_answer(service->node, &lookup, &arena, &answer, error))
        work_out(request, &stamp, &lookup, &answer, &delivery);
    arena_free(&arena);
    return delivery.ok;
}

bool get_history(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct subject subject;
    struct winner *winner = NULL;
    struct arena arena = {0};
    bool ok = fields_subject(node, request->query, no_keys, &subject, error) &&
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

/* One that has been tuned since, or whose op has gone, is left out. */
static bool put_miss(cJSON *list, const struct node *node, const struct miss *miss,
                     struct error *error)
{
    cJSON *request = allocated(cJSON_Parse(miss->request), error);
    struct subject subject;
    struct error ignored;
    struct arena arena = {0};
    struct winner *winners = NULL;
    bool is_known = request && fields_subject(node, request, no_keys, &subject, &ignored);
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
        ok = put_miss(list, request->service->node, &misses[i], error);
    arena_free(&arena);
    return ok;
}
