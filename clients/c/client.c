#include "clients/c/client.h"

#include <stdio.h>
#include <stdlib.h>

enum { USUAL_TIMEOUT_MS = 1000, USUAL_CACHE_MS = 60000 };

struct hone_failure {
    struct hone_failure *next;
    pthread_t thread;
    char message[HONE_MESSAGE_SIZE];
};

const char *hone_version(void)
{
    return HONE_VERSION;
}

/* It is never cleaned up, as the program may be using libcurl too. */
static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

struct hone *hone_open(const char *url)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    struct hone *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->has_address = hone_address_read(&client->address, url);
    const char *token = getenv("HONE_TOKEN");
    if (token) /* Only the first word is taken, so the variable cannot add a header. */
        sscanf(token, "%256s", client->token);
    atomic_init(&client->timeout_ms, USUAL_TIMEOUT_MS);
    atomic_init(&client->cache_ms, USUAL_CACHE_MS);
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

void hone_close(struct hone *client)
{
    if (!client)
        return;
    hone_cache_clear(&client->cache);
    for (struct hone_failure *failure = client->failures, *next; failure; failure = next) {
        next = failure->next;
        free(failure);
    }
    pthread_mutex_destroy(&client->lock);
    free(client);
}

void hone_client_forget(struct hone *client)
{
    pthread_mutex_lock(&client->lock);
    hone_cache_clear(&client->cache);
    client->backoff_until_ms = 0;
    pthread_mutex_unlock(&client->lock);
}

void hone_set_timeout_ms(struct hone *client, long timeout_ms)
{
    if (client)
        atomic_store(&client->timeout_ms, timeout_ms > 1 ? timeout_ms : 1);
}

void hone_set_cache_ms(struct hone *client, long cache_ms)
{
    if (!client)
        return;
    atomic_store(&client->cache_ms, cache_ms);
    hone_client_forget(client);
}

static struct hone_failure *own_failure(const struct hone *client)
{
    struct hone_failure *failure = client->failures;
    while (failure && !pthread_equal(failure->thread, pthread_self()))
        failure = failure->next;
    return failure;
}

void hone_client_fail(struct hone *client, const char *message)
{
    pthread_mutex_lock(&client->lock);
    struct hone_failure *failure = own_failure(client);
    if (!failure && (failure = malloc(sizeof *failure))) {
        *failure = (struct hone_failure){.next = client->failures, .thread = pthread_self()};
        client->failures = failure;
    }
    if (failure)
        snprintf(failure->message, sizeof failure->message, "%s", message);
    pthread_mutex_unlock(&client->lock);
}

const char *hone_error(struct hone *client)
{
    if (!client)
        return "there is no client: hone_open ran out of memory";
    pthread_mutex_lock(&client->lock);
    const struct hone_failure *failure = own_failure(client);
    pthread_mutex_unlock(&client->lock);
    return failure ? failure->message : "";
}
