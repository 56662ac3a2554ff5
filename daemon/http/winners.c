/* /winners: every stored winner, filtered and paged. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/winners/winner_index.h"

enum { USUAL_WINNERS = 100, MOST_WINNERS = 1000 };

/* Copies the key and the first winner, less its ties and runners-up, into a ranking that has room
 * for one winner. The winner is examined later, as a visitor holds up /best. */
static bool copy_first(void *context, const struct ranking *ranking, struct error *error)
{
    (void)error;
    struct ranking *copy = context;
    if (!ranking->winners)
        return true;
    copy->key = ranking->key;
    copy->key_id = ranking->key_id;
    *copy->winners = *ranking->winners;
    copy->winners->ties = copy->winners->selector = NULL;
    copy->winners->next = NULL;
    return true;
}

static bool put_members(cJSON *problem, const char *text, struct error *error)
{
    struct config members;
    if (!config_from_text(text, &members, error))
        return false;
    for (size_t i = 0; i < members.count; i++)
        value_put_json(problem, members.knobs[i].name, &members.knobs[i].value);
    return true;
}

/* Describes a winner whose device or op this node lacks. Without the op, its speed is not known. */
static bool put_unserved(cJSON *object, const struct http_request *request,
                         const struct ranking *ranking, struct error *error)
{
    const struct winner_key *key = &ranking->key;
    const struct winner *winner = ranking->winners;
    const struct op *op = catalog_op(request->catalog, key->op, NULL);
    struct problem problem;
    bool has_op = op && strcmp(op->name, key->op) == 0 && winner_key_problem(key, op, &problem);
    json_put_string(object, "kernel", winner->kernel);
    json_put_boolean(object, "library", winner->library);
    json_put(object, "config", config_to_json(&winner->config));
    wire_put_time(object, winner->time_us, winner->samples);
    json_put_string(object, "device", key->device);
    json_put_string(object, "cache", key->conditions.cold ? "cold" : "hot");
    if (key->conditions.max_threads > 0)
        json_put_integer(object, "max_threads", key->conditions.max_threads);
    else
        json_put_boolean(object, "transfers", key->conditions.transfers);
    json_put_string(object, "stale", NULL);
    json_put_string(object, "absent", has_op ? "device" : "op");
    if (has_op) {
        wire_put_rates(object, &problem, winner->time_us.median);
        json_put(object, "problem", wire_problem(&problem));
        wire_put_span(object, &problem);
        return true;
    }
    json_put_real(object, "gflops", NAN);
    json_put_real(object, "gbytes_per_s", NAN);
    cJSON *named = json_put_object(object, "problem");
    json_put_string(named, "op", key->op);
    json_put_string(named, "dtype", key->dtype);
    return put_members(named, key->shape, error) && put_members(named, key->options, error);
}

static bool put_winner(cJSON *list, const struct http_request *request, int64_t key_id,
                       struct error *error)
{
    const struct node *node = request->service->node;
    struct winner first, *winner = &first;
    struct ranking ranking = {.winners = winner};
    struct subject subject;
    struct candidate candidate;
    if (!store_ranking(node->store, key_id, copy_first, &ranking, error))
        return false;
    if (!ranking.key_id) /* It has just been withdrawn. */
        return true;
    bool is_served = winner_key_subject(node, request->catalog, &ranking.key, &subject);
    cJSON *object =
        json_put(list, NULL,
                 is_served ? wire_timing(winner->kernel, winner->library, &winner->config,
                                         winner->time_us, winner->samples, &subject.problem)
                           : cJSON_CreateObject());
    json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
    json_put_boolean(object, "noisy", winner->noisy);
    json_put_string(object, "measured_at", winner->measured_at);
    if (!is_served)
        return put_unserved(object, request, &ranking, error);
    wire_put_subject(object, &subject);
    json_put_string(object, "stale", winner_examine(&subject, winner, &candidate));
    return true;
}

static void put_next(cJSON *object, const struct winner_page *page)
{
    static const char *const filters[] = {
        [STALE_OR_FRESH] = "", [STALE_ONLY] = "&stale=true", [FRESH_ONLY] = "&stale=false"};
    char link[3 * MAX_FILTER_BYTES + 128] = "";
    if (page->offset + page->limit < page->total) {
        text_format(link, sizeof link, "/winners?offset=%zu&limit=%zu%s%s",
                    page->offset + page->limit, page->limit, filters[page->filter],
                    *page->words ? "&q=" : "");
        for (const unsigned char *at = (const unsigned char *)page->words; *at; at++)
            text_append(link, sizeof link, isalnum(*at) ? "%c" : "%%%02X", *at);
    }
    json_put_string(object, "next", link);
}

static bool read_query(const cJSON *query, struct winner_page *page, struct error *error)
{
    const cJSON *stale = json_member(query, "stale");
    int64_t limit = USUAL_WINNERS, offset = 0;
    bool wants_stale = false;
    bool ok =
        json_integer(json_member(query, "limit"), "limit", 1, MOST_WINNERS, &limit, error) &&
        json_integer(json_member(query, "offset"), "offset", 0, JSON_MAX_INTEGER, &offset, error) &&
        json_boolean(stale, "stale", &wants_stale, error) &&
        json_string(json_member(query, "q"), "q", &page->words, error) &&
        (strlen(page->words) <= MAX_FILTER_BYTES ||
         fail(error, ERROR_LIMIT, "q", "the filter may have up to %d bytes", MAX_FILTER_BYTES));
    page->limit = (size_t)limit;
    page->offset = (size_t)offset;
    if (stale)
        page->filter = wants_stale ? STALE_ONLY : FRESH_ONLY;
    return ok;
}

bool get_winners(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct winner_page page = {.words = ""};
    bool ok =
        read_query(request->query, &page, error) &&
        (page.key_ids = allocated(reallocarray(NULL, page.limit, sizeof *page.key_ids), error)) &&
        winner_index_page(node, &page, error);
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "winners");
    for (size_t i = 0; ok && i < page.count; i++)
        ok = put_winner(list, request, page.key_ids[i], error);
    json_put_integer(reply->json, "total", (int64_t)page.total);
    put_next(reply->json, &page);
    free(page.key_ids);
    return ok;
}
