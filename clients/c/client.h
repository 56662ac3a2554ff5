/* The inside of a client. Its names begin with hone_ too, as a static library cannot hide them. */
#pragma once

#include <cjson/cJSON.h>
#include <pthread.h>
#include <stdatomic.h>

#include "clients/c/cache.h"
#include "clients/http/call.h"
#include "hone/hone.h"

struct hone {
    struct hone_address address;
    bool has_address;
    char token[257]; /* It is empty unless HONE_TOKEN is set. */
    atomic_long timeout_ms, cache_ms;

    pthread_mutex_t lock; /* for what follows; never held during a request */
    struct hone_cache cache;
    struct hone_failure *failures; /* the last of each thread that has had one */
    double backoff_until_ms; /* after the daemon failed to answer, it is not asked till then */
    char backoff_reason[HONE_MESSAGE_SIZE];
};

/* Keeps the message for hone_error. */
void hone_client_fail(struct hone *client, const char *message);

/* Drops the cached answers, and ends any rest. */
void hone_client_forget(struct hone *client);
