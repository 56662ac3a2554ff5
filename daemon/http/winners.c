/* /winners: every problem's winner, filtered and paged. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/winners/census.h"

enum { USUAL_WINNERS = 100, MOST_WINNERS = 1000, MOST_FILTER_BYTES = 256 };

struct listing {
    const struct node *node;
    const char *words;
    const cJSON *stale; /* NULL for either */
    bool wants_stale;
    int64_t offset, limit;
    struct subject *subjects; /* that match */
    size_t count;
};

/* A word with a value, such as n=64, must stand whole in the line: it is not part of n=640. */
static bool has_words(const char *line, const char *words)
{
    for (size_t length = 0; *(words += strspn(words, " \t,")); words += length) {
        char word[MOST_FILTER_BYTES + 3];
        length = strcspn(words, " \t,");
        const char *edge = memchr(words, '=', length - 1) ? " " : "";
        text_format(word, sizeof word, "%s%.*s%s", edge, (int)length, words, edge);
        if (!strcasestr(line, word))
            return false;
    }
    return true;
}

static bool consider(void *context, const struct subject *subject, const struct winner *winner,
                     struct error *error)
{
    struct listing *listing = context;
    struct candidate candidate;
    char line[1024] = "";
    if (*listing->words)
        text_format(line, sizeof line, " %s %s %s %s %s%s ", problem_label(&subject->problem).text,
                    subject->device->name, subject->conditions.cold ? "cold" : "hot",
                    winner->kernel, config_label(&winner->config).text,
                    winner->library ? " library" : "");
    if (!has_words(line, listing->words) ||
        (listing->stale && (winner_examine(listing->node, subject, winner, &candidate) != NULL) !=
                               listing->wants_stale))
        return true;
    struct subject *grown = array_grow(listing->subjects, listing->count, sizeof *grown, error);
    if (grown)
        (listing->subjects = grown)[listing->count++] = *subject;
    return grown != NULL;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* By op, dtype and size. qsort is not stable, so no two subjects may compare equal. */
static int by_problem(const void *a, const void *b)
{
    const struct subject *x = a, *y = b;
    int order = strcmp(x->problem.op->name, y->problem.op->name);
    order = order ? order : COMPARE(x->problem.dtype, y->problem.dtype);
    order = order ? order : COMPARE(x->device, y->device);
    for (size_t i = 0; !order && i < x->problem.op->dim_count; i++)
        order = COMPARE(x->problem.dims[i], y->problem.dims[i]);
    for (size_t i = 0; !order && i < x->problem.op->option_count; i++)
        order = COMPARE(x->problem.options[i], y->problem.options[i]);
    order = order ? order : COMPARE(x->conditions.cold, y->conditions.cold);
    order = order ? order : COMPARE(x->conditions.max_threads, y->conditions.max_threads);
    return order ? order : COMPARE(x->conditions.transfers, y->conditions.transfers);
}

static bool put_winner(cJSON *list, const struct node *node, const struct subject *subject,
                       struct error *error)
{
    struct arena arena = {0};
    struct winner *winner = NULL;
    struct candidate candidate;
    bool ok = store_winners(node->store, subject, &arena, &winner, error);
    if (ok && winner) {
        struct score score = {winner->kernel, winner->library, &winner->config, winner->time_us,
                              winner->samples};
        cJSON *object = json_put(list, NULL, wire_score(&score, &subject->problem));
        wire_put_subject(object, subject);
        json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
        json_put_boolean(object, "noisy", winner->noisy);
        json_put_string(object, "measured_at", winner->measured_at);
        json_put_string(object, "stale", winner_examine(node, subject, winner, &candidate));
    }
    arena_free(&arena);
    return ok;
}

static void put_next(cJSON *object, const struct listing *listing)
{
    char link[3 * MOST_FILTER_BYTES + 128] = "";
    if (listing->offset + listing->limit < (int64_t)listing->count) {
        text_format(link, sizeof link, "/winners?offset=%" PRId64 "&limit=%" PRId64 "%s%s%s",
                    listing->offset + listing->limit, listing->limit,
                    listing->stale ? "&stale=" : "",
                    listing->stale ? (listing->wants_stale ? "true" : "false") : "",
                    *listing->words ? "&q=" : "");
        for (const unsigned char *at = (const unsigned char *)listing->words; *at; at++)
            text_append(link, sizeof link, isalnum(*at) ? "%c" : "%%%02X", *at);
    }
    json_put_string(object, "next", link);
}

static bool read_query(const cJSON *query, struct listing *listing, struct error *error)
{
    listing->stale = json_member(query, "stale");
    return json_integer(json_member(query, "limit"), "limit", 1, MOST_WINNERS, &listing->limit,
                        error) &&
           json_integer(json_member(query, "offset"), "offset", 0, JSON_MAX_INTEGER,
                        &listing->offset, error) &&
           json_boolean(listing->stale, "stale", &listing->wants_stale, error) &&
           json_string(json_member(query, "q"), "q", &listing->words, error) &&
           (strlen(listing->words) <= MOST_FILTER_BYTES ||
            fail(error, ERROR_LIMIT, "q", "the filter may have up to %d bytes", MOST_FILTER_BYTES));
}

bool get_winners(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct listing listing = {request->service->node, "", .limit = USUAL_WINNERS};
    bool ok = read_query(request->query, &listing, error) &&
              census_take(listing.node, request->stop, consider, &listing, error);
    if (ok && listing.subjects)
        qsort(listing.subjects, listing.count, sizeof *listing.subjects, by_problem);
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "winners");
    for (int64_t i = listing.offset;
         ok && i < (int64_t)listing.count && i < listing.offset + listing.limit; i++)
        ok = put_winner(list, listing.node, &listing.subjects[i], error);
    json_put_integer(reply->json, "total", (int64_t)listing.count);
    put_next(reply->json, &listing);
    free(listing.subjects);
    return ok;
}
