/* hone_best: the cache first, then the daemon, unless that has just failed to answer. */
#include <stdio.h>

#include "clients/c/answer.h"
#include "clients/c/request.h"

/* A tuning may soon improve on a refusal or on a neighbour's winner. */
enum { PROVISIONAL_MS = 1000 };

/* After a failure the daemon is left alone for this many times as long as the failure took, so one
 * that hangs costs a program at most a fifth of its time. */
enum { REST_FACTOR = 4 };

struct lookup {
    const char *query;
    struct hone_best *best; /* the best that is known, even if it has expired */
    unsigned long era;
    char message[HONE_MESSAGE_SIZE];
};

/* False if the daemon is to be asked. */
static bool recall(struct hone *client, struct lookup *lookup)
{
    double now_ms = hone_now_ms();
    pthread_mutex_lock(&client->lock);
    const struct hone_entry *entry = hone_cache_find(&client->cache, lookup->query);
    bool is_fresh = entry && now_ms < entry->expires_at_ms;
    bool is_settled = is_fresh || now_ms < client->resting_until_ms;
    lookup->best = entry ? hone_answer_share(entry->best) : NULL;
    lookup->era = client->cache.era;
    if (is_settled && !lookup->best)
        snprintf(lookup->message, sizeof lookup->message, "%s",
                 is_fresh ? entry->refusal : client->rest_reason);
    pthread_mutex_unlock(&client->lock);
    return is_settled;
}

/* An answer that was on its way when the cache was cleared may be older than what cleared it. */
static void remember(struct hone *client, const struct lookup *lookup)
{
    long keep_ms = atomic_load(&client->cache_ms);
    if (!hone_best_is_exact(lookup->best) && keep_ms > PROVISIONAL_MS)
        keep_ms = PROVISIONAL_MS;
    pthread_mutex_lock(&client->lock);
    if (keep_ms > 0 && lookup->era == client->cache.era)
        hone_cache_put(&client->cache, lookup->query, lookup->best, lookup->message,
                       hone_now_ms() + (double)keep_ms);
    pthread_mutex_unlock(&client->lock);
}

static void rest(struct hone *client, const char *reason, double asked_at_ms)
{
    double now_ms = hone_now_ms(), until_ms = now_ms + REST_FACTOR * (now_ms - asked_at_ms);
    pthread_mutex_lock(&client->lock);
    if (until_ms > client->resting_until_ms)
        client->resting_until_ms = until_ms;
    snprintf(client->rest_reason, sizeof client->rest_reason, "%s", reason);
    pthread_mutex_unlock(&client->lock);
}

static void ask(struct hone *client, struct lookup *lookup)
{
    struct hone_request request = {.method = "GET",
                                   .path = "/best",
                                   .query = lookup->query,
                                   .timeout_ms = atomic_load(&client->timeout_ms),
                                   .expected_key = "config"};
    struct hone_reply reply;
    double asked_at_ms = hone_now_ms();
    enum hone_outcome outcome = hone_request_send(client, &request, &reply);
    struct hone_best *best =
        outcome == HONE_ANSWERED ? hone_answer_create(reply.json, reply.text) : NULL;
    snprintf(lookup->message, sizeof lookup->message, "%s",
             outcome == HONE_ANSWERED ? "out of memory" : reply.message);
    if (best || outcome == HONE_REFUSED) {
        hone_best_free(lookup->best);
        lookup->best = best;
        remember(client, lookup);
    } else {
        rest(client, lookup->message, asked_at_ms);
    }
    if (!best)
        hone_reply_free(&reply);
}

struct hone_best *hone_best(struct hone *client, const char *query)
{
    if (!client)
        return NULL;
    struct lookup lookup; /* not zeroed, which would be most of a cached look-up's time */
    lookup.query = query ? query + (*query == '?') : "";
    if (!recall(client, &lookup))
        ask(client, &lookup);
    if (!lookup.best)
        hone_client_fail(client, lookup.message);
    return lookup.best;
}
