/* /winners: every problem's winner, filtered and paged. */
#include <ctype.h>
#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/winners/winner_index.h"

enum { USUAL_WINNERS = 100, MOST_WINNERS = 1000 };

static bool put_winner(cJSON *list, const struct node *node, const struct subject *subject,
                       struct error *error)
{
    struct arena arena = {0};
    struct winner *winner = NULL;
    struct candidate candidate;
    bool ok = store_winners(node->store, subject, &arena, &winner, error);
    if (ok && winner) {
        cJSON *object = json_put(list, NULL,
                                 wire_timing(winner->kernel, winner->library, &winner->config,
                                             winner->time_us, winner->samples, &subject->problem));
        wire_put_subject(object, subject);
        json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
        json_put_boolean(object, "noisy", winner->noisy);
        json_put_string(object, "measured_at", winner->measured_at);
        json_put_string(object, "stale", winner_examine(subject, winner, &candidate));
    }
    arena_free(&arena);
    return ok;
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
    bool ok = read_query(request->query, &page, error) &&
              (page.keys = allocated(reallocarray(NULL, page.limit, sizeof *page.keys), error)) &&
              winner_index_page(node, &page, error);
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "winners");
    for (size_t i = 0; ok && i < page.count; i++) {
        struct subject subject;
        if (winner_key_subject(node, request->catalog, &page.keys[i], &subject))
            ok = put_winner(list, node, &subject, error);
    }
    json_put_integer(reply->json, "total", (int64_t)page.total);
    put_next(reply->json, &page);
    free(page.keys);
    return ok;
}
