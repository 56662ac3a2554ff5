#include "daemon/upstream/upstream.h"

#include <math.h>
#include <pthread.h>
#include <sodium.h>
#include <stdlib.h>
#include <time.h>

#include "daemon/core/log.h"
#include "daemon/store/change_store.h"
#include "daemon/upstream/learn.h"
#include "daemon/upstream/send.h"

/* Each look-up that waits has a thread, of the few that slow requests share. */
enum { MAX_WAITING = 8 };

/* However many look-ups miss, the upstream is asked this often, after a first burst. */
static const double asks_per_s = 1, most_asks = 10;

static const double send_every_s = 0.25, last_send_s = 0.5;
static const double first_retry_s = 0.5, longest_retry_s = 30;

/* Learning or sending. Each has a thread and a connection of its own. */
struct direction {
    const char *activity;
    struct link link;
    pthread_t thread;
    bool has_thread;
    atomic_ulong winners;
    double retry_s;     /* 0 unless its last attempt failed */
    struct error fault; /* of that attempt */
};

struct upstream {
    const struct node *node;
    atomic_bool stop;
    pthread_mutex_t lock;  /* It guards all below, except the directions' links. */
    pthread_cond_t called; /* The directions' threads wait on this. */
    pthread_cond_t answered;
    struct direction learning, sending;
    unsigned long failures;
    uint64_t rounds_begun, rounds_ended;
    bool wants_round, is_slow;
    double asks_left, asked_at_s;
    int waiting;
};

/* Returns false once the time has come. */
static bool wait_until(struct upstream *upstream, pthread_cond_t *condition, double at_s)
{
    struct timespec until = {(time_t)at_s, (long)(fmod(at_s, 1) * 1e9)};
    return pthread_cond_clockwait(condition, &upstream->lock, CLOCK_MONOTONIC, &until) == 0;
}

static double longest_wait_s(const struct upstream *upstream)
{
    return (double)upstream->node->settings->upstream_wait_ms / 1000;
}

/* The caller holds the lock. `fault` may be NULL. Returns when the direction's next attempt is due,
 * which is spread a little, so that nodes that started together do not stay in step. */
static double note_attempt(struct upstream *upstream, struct direction *direction,
                           const struct error *fault, double interval_s)
{
    if (fault && !upstream->stop) {
        if (direction->retry_s == 0)
            log_line("upstream: %s fails, and is tried again: %s", direction->activity,
                     fault->message);
        direction->fault = *fault;
        error_locate(&direction->fault, "%s fails", direction->activity);
        direction->retry_s = fmin(fmax(2 * direction->retry_s, first_retry_s), longest_retry_s);
        upstream->failures++;
    } else if (!fault && direction->retry_s > 0) {
        log_line("upstream: %s works again", direction->activity);
        direction->retry_s = 0;
    }
    double share = 1 - randombytes_uniform(250) / 1000.0;
    return clock_monotonic_s() + share * (fault ? direction->retry_s : interval_s);
}

static void *keep_learning(void *context)
{
    struct upstream *upstream = context;
    struct direction *direction = &upstream->learning;
    pthread_mutex_lock(&upstream->lock);
    while (!upstream->stop) {
        upstream->wants_round = false;
        upstream->rounds_begun++;
        pthread_mutex_unlock(&upstream->lock);
        struct error error;
        bool ok = learn_changes(upstream->node, &direction->link, &direction->winners, &error);
        pthread_mutex_lock(&upstream->lock);
        upstream->rounds_ended++;
        upstream->is_slow = direction->link.last_call_s > longest_wait_s(upstream);
        pthread_cond_broadcast(&upstream->answered);
        double due_s = note_attempt(upstream, direction, ok ? NULL : &error,
                                    (double)upstream->node->settings->upstream_interval_s);
        while (!upstream->stop && !upstream->wants_round &&
               wait_until(upstream, &upstream->called, due_s))
            continue;
    }
    pthread_mutex_unlock(&upstream->lock);
    return NULL;
}

/* The store is asked what is unsent, so no writer of winners can forget to tell this thread. */
static void *keep_sending(void *context)
{
    struct upstream *upstream = context;
    struct direction *direction = &upstream->sending;
    struct error error;
    while (!upstream->stop) {
        bool ok = send_changes(upstream->node, &direction->link, &direction->winners, &error);
        pthread_mutex_lock(&upstream->lock);
        double due_s = note_attempt(upstream, direction, ok ? NULL : &error, send_every_s);
        while (!upstream->stop && wait_until(upstream, &upstream->called, due_s))
            continue;
        pthread_mutex_unlock(&upstream->lock);
    }
    direction->link.deadline = (struct deadline){clock_monotonic_s() + last_send_s, NULL};
    if (!send_changes(upstream->node, &direction->link, &direction->winners, &error))
        log_line("upstream: some winners are left to send at the next start: %s", error.message);
    return NULL;
}

static bool start_direction(struct upstream *upstream, struct direction *direction,
                            void *(*work)(void *), struct error *error)
{
    direction->has_thread = pthread_create(&direction->thread, NULL, work, upstream) == 0;
    return direction->has_thread || fail(error, ERROR_SYSTEM, NULL, "cannot start a thread");
}

static bool open_links(struct upstream *upstream, struct error *error)
{
    const struct settings *settings = upstream->node->settings;
    const struct hone_address *address = &upstream->learning.link.address;
    if (!link_open(&upstream->learning.link, settings, &upstream->stop, error) ||
        !link_open(&upstream->sending.link, settings, &upstream->stop, error))
        return false;
    log_line("upstream: %s%s", address->shown,
             settings->upstream_token_file ? "" : "; with no upstream-token-file, nothing is sent");
    if (settings->upstream_token_file && !address->is_loopback &&
        strncmp(address->url, "https:", strlen("https:")) != 0)
        log_line("warning: without TLS, the upstream's token crosses the network in the clear");
    return true;
}

struct upstream *upstream_start(const struct node *node, struct error *error)
{
    struct upstream *upstream = allocated(malloc(sizeof *upstream), error);
    if (!upstream)
        return NULL;
    *upstream = (struct upstream){.node = node,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .called = PTHREAD_COND_INITIALIZER,
                                  .answered = PTHREAD_COND_INITIALIZER,
                                  .learning.activity = "learning",
                                  .sending.activity = "sending",
                                  .asks_left = most_asks};
    if (open_links(upstream, error) &&
        start_direction(upstream, &upstream->learning, keep_learning, error) &&
        (!node->settings->upstream_token_file ||
         start_direction(upstream, &upstream->sending, keep_sending, error)))
        return upstream;
    upstream_halt(upstream);
    upstream_free(upstream);
    return NULL;
}

void upstream_halt(struct upstream *upstream)
{
    if (!upstream)
        return;
    pthread_mutex_lock(&upstream->lock);
    upstream->stop = true;
    pthread_cond_broadcast(&upstream->called);
    pthread_cond_broadcast(&upstream->answered);
    pthread_mutex_unlock(&upstream->lock);
}

static void close_direction(struct direction *direction)
{
    if (direction->has_thread)
        pthread_join(direction->thread, NULL);
    link_close(&direction->link);
}

void upstream_free(struct upstream *upstream)
{
    if (!upstream)
        return;
    close_direction(&upstream->learning);
    close_direction(&upstream->sending);
    free(upstream);
}

uint64_t upstream_ask(struct upstream *upstream)
{
    pthread_mutex_lock(&upstream->lock);
    double now_s = clock_monotonic_s();
    upstream->asks_left =
        fmin(most_asks, upstream->asks_left + (now_s - upstream->asked_at_s) * asks_per_s);
    upstream->asked_at_s = now_s;
    if (!upstream->wants_round && upstream->asks_left >= 1) {
        upstream->asks_left--;
        upstream->wants_round = true;
        pthread_cond_broadcast(&upstream->called);
    }
    /* A round that has begun may have been answered before the winner reached the upstream. */
    uint64_t round = upstream->rounds_begun + upstream->wants_round;
    bool waits =
        round > upstream->rounds_ended && !upstream->is_slow && upstream->waiting < MAX_WAITING;
    pthread_mutex_unlock(&upstream->lock);
    return waits ? round : 0;
}

void upstream_await(struct upstream *upstream, uint64_t round)
{
    double until_s = clock_monotonic_s() + longest_wait_s(upstream);
    pthread_mutex_lock(&upstream->lock);
    bool waits = ++upstream->waiting <= MAX_WAITING;
    while (waits && !upstream->stop && upstream->rounds_ended < round) {
        waits = wait_until(upstream, &upstream->answered, until_s);
        upstream->is_slow |= !waits && upstream->rounds_ended < round;
    }
    upstream->waiting--;
    pthread_mutex_unlock(&upstream->lock);
}

bool upstream_status(struct upstream *upstream, struct upstream_status *status, struct error *error)
{
    pthread_mutex_lock(&upstream->lock);
    const struct direction *worse =
        upstream->learning.retry_s > 0 ? &upstream->learning : &upstream->sending;
    *status = (struct upstream_status){.url = upstream->learning.link.address.shown,
                                       .is_up = upstream->rounds_ended > 0 && worse->retry_s == 0,
                                       .learned = upstream->learning.winners,
                                       .sent = upstream->sending.winners,
                                       .failures = upstream->failures};
    if (worse->retry_s > 0)
        status->fault = worse->fault;
    pthread_mutex_unlock(&upstream->lock);
    return store_count_unsent(upstream->node->store, &status->unsent, error);
}
