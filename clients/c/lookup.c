/* hone_best: the cache first, then the daemon, unless that has just failed to answer. */
#include <stdio.h>

#include "clients/c/answer.h"
#include "clients/c/request.h"

/* A tuning may soon improve on a refusal or on a neighbour's winner. */
enum { PROVISIONAL_MS = 1000 };

/* After a failure the daemon is left alone for this many times as long as the failure took, so one
 * that hangs costs a program at most a fifth of its time. */
enum { BACKOFF_FACTOR = 4 };

/* Caches an answer or a refusal, unless the cache was cleared while it was on its way: it may then
 * be older than the result that cleared the cache. */
static void remember(struct hone *client, const char *query, unsigned long generation,
                     struct hone_best *best, const char *refusal)
{
    long keep_ms = atomic_load(&client->cache_ms);
    if (!hone_best_is_exact(best) && keep_ms > PROVISIONAL_MS)
        keep_ms = PROVISIONAL_MS;
    pthread_mutex_lock(&client->lock);
    if (keep_ms > 0 && generation == client->cache.generation)
        hone_cache_put(&client->cache, query, best, refusal, hone_now_ms() + (double)keep_ms);
    pthread_mutex_unlock(&client->lock);
}

static void back_off(struct hone *client, const char *reason, double asked_at_ms)
{
    double now_ms = hone_now_ms(), until_ms = now_ms + BACKOFF_FACTOR * (now_ms - asked_at_ms);
    pthread_mutex_lock(&client->lock);
    if (until_ms > client->backoff_until_ms)
        client->backoff_until_ms = until_ms;
    snprintf(client->backoff_reason, sizeof client->backoff_reason, "%s", reason);
    pthread_mutex_unlock(&client->lock);
}

/* Asks the daemon. It takes over `expired`, which may be NULL, and returns that if the daemon
 * fails. */
static struct hone_best *ask(struct hone *client, const char *query, unsigned long generation,
                             struct hone_best *expired)
{
    struct hone_call call = {
        .path = "/best", .query_text = query, .timeout_ms = atomic_load(&client->timeout_ms)};
    struct hone_reply reply;
    double asked_at_ms = hone_now_ms();
    enum hone_outcome outcome = hone_request_send(client, call, "config", &reply);
    struct hone_best *best =
        outcome == HONE_ANSWERED ? hone_answer_create(reply.json, reply.text) : NULL;
    const char *message = outcome == HONE_ANSWERED ? "out of memory" : reply.message;
    if (!best)
        hone_reply_free(&reply);
    if (best || outcome == HONE_REFUSED) {
        hone_best_free(expired);
        remember(client, query, generation, best, message);
    } else {
        best = expired;
        back_off(client, message, asked_at_ms);
    }
    if (!best)
        hone_client_fail(client, message);
    return best;
}

struct hone_best *hone_best(struct hone *client, const char *query)
{
    if (!client)
        return NULL;
    query = query ? query + (*query == '?') : "";
    char message[HONE_MESSAGE_SIZE]; /* Zeroing this would be most of a cached look-up's time. */
    double now_ms = hone_now_ms();
    pthread_mutex_lock(&client->lock);
    const struct hone_entry *entry = hone_cache_find(&client->cache, query);
    bool is_fresh = entry && now_ms < entry->expires_at_ms;
    bool must_ask = !is_fresh && now_ms >= client->backoff_until_ms;
    struct hone_best *best = entry ? hone_answer_share(entry->best) : NULL;
    unsigned long generation = client->cache.generation;
    if (!must_ask && !best)
        snprintf(message, sizeof message, "%s", is_fresh ? entry->refusal : client->backoff_reason);
    pthread_mutex_unlock(&client->lock);
    if (must_ask)
        return ask(client, query, generation, best);
    if (!best)
        hone_client_fail(client, message);
    return best;
}
