#include "daemon/jobs/janitor.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "daemon/core/log.h"

enum { RETRY_S = 1, BETWEEN_BATCHES_NS = 10 * 1000 * 1000 };

struct janitor {
    const struct node *node;
    pthread_t thread;
    pthread_mutex_t lock; /* It guards all below. */
    pthread_cond_t called;
    struct job_end *unstored;
    bool should_prune, stopping;
};

static bool store_end(const struct janitor *janitor, const struct job_end *end, struct error *error)
{
    return store_end_job(janitor->node->store, end->job_id, end->state,
                         end->state == JOB_FAILED ? end->error.message : NULL, error);
}

/* The caller of this and the next function holds the lock, which they give up while they work. */
static void retry_an_end(struct janitor *janitor)
{
    struct job_end *end = janitor->unstored;
    struct error ignored;
    janitor->unstored = end->next;
    pthread_mutex_unlock(&janitor->lock);
    bool stored = store_end(janitor, end, &ignored);
    if (stored)
        log_line("job %" PRId64 ": its end is now stored", end->job_id);
    pthread_mutex_lock(&janitor->lock);
    if (stored) {
        free(end);
        return;
    }
    end->next = janitor->unstored;
    janitor->unstored = end;
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += RETRY_S;
    if (!janitor->stopping)
        pthread_cond_clockwait(&janitor->called, &janitor->lock, CLOCK_MONOTONIC, &until);
}

static void prune_a_batch(struct janitor *janitor)
{
    const struct node *node = janitor->node;
    struct error error;
    int64_t removed = 0;
    janitor->should_prune = false;
    pthread_mutex_unlock(&janitor->lock);
    bool ok =
        store_prune_trials(node->store, node->settings->max_stored_trials, &removed, &error) &&
        (removed > 0 ||
         store_prune_jobs(node->store, node->settings->max_stored_jobs, &removed, &error));
    if (!ok)
        log_line("old trials or jobs were not removed: %s", error.message);
    if (removed > 0) /* lets other writers in */
        nanosleep(&(struct timespec){.tv_nsec = BETWEEN_BATCHES_NS}, NULL);
    pthread_mutex_lock(&janitor->lock);
    janitor->should_prune |= ok && removed > 0;
}

static void *tidy(void *context)
{
    struct janitor *janitor = context;
    pthread_mutex_lock(&janitor->lock);
    while (!janitor->stopping) {
        if (janitor->unstored)
            retry_an_end(janitor);
        else if (janitor->should_prune)
            prune_a_batch(janitor);
        else
            pthread_cond_wait(&janitor->called, &janitor->lock);
    }
    pthread_mutex_unlock(&janitor->lock);
    return NULL;
}

struct janitor *janitor_start(const struct node *node, struct error *error)
{
    struct janitor *janitor = allocated(malloc(sizeof *janitor), error);
    if (!janitor)
        return NULL;
    *janitor = (struct janitor){.node = node,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .called = PTHREAD_COND_INITIALIZER,
                                .should_prune = true};
    if (pthread_create(&janitor->thread, NULL, tidy, janitor) == 0)
        return janitor;
    error_set(error, ERROR_SYSTEM, NULL, "cannot start a thread");
    free(janitor);
    return NULL;
}

void janitor_stop(struct janitor *janitor)
{
    if (!janitor)
        return;
    pthread_mutex_lock(&janitor->lock);
    janitor->stopping = true;
    pthread_cond_signal(&janitor->called);
    pthread_mutex_unlock(&janitor->lock);
    pthread_join(janitor->thread, NULL);
    for (struct job_end *end; (end = janitor->unstored); free(end))
        janitor->unstored = end->next;
    free(janitor);
}

bool janitor_end_job(struct janitor *janitor, struct job_end *end, struct error *error)
{
    bool stored = store_end(janitor, end, error);
    pthread_mutex_lock(&janitor->lock);
    if (stored) {
        free(end);
    } else {
        end->next = janitor->unstored;
        janitor->unstored = end;
    }
    janitor->should_prune = true;
    pthread_cond_signal(&janitor->called);
    pthread_mutex_unlock(&janitor->lock);
    return stored;
}
