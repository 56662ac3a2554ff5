#include "daemon/http/waiters.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "daemon/http/connection_table.h"

enum { CLOSING_MS = 300, MAX_SLOW_CALLS = 16 };

/* Its connection's thread may free the waiter as soon as this is called. */
static void resume(struct waiter **link)
{
    struct waiter *waiter = *link;
    *link = waiter->next;
    MHD_resume_connection(waiter->connection);
}

/* Nothing watches a suspended connection, so a client that has hung up would keep its place. */
static void resume_disconnected(struct waiters *waiters)
{
    for (struct waiter **link = &waiters->suspended; *link;) {
        struct waiter *waiter = *link;
        struct pollfd peer = {connection_socket(waiter->connection), POLLRDHUP, 0};
        if (poll(&peer, 1, 0) != 1) {
            link = &waiter->next;
            continue;
        }
        waiter->has_place = false;
        waiters->taken--;
        resume(link);
    }
}

void waiters_take_place(struct waiters *waiters, struct waiter *waiter)
{
    pthread_mutex_lock(&waiters->lock);
    if (waiters->taken >= waiters->places)
        resume_disconnected(waiters);
    waiter->has_place = waiters->taken < waiters->places;
    waiters->taken += waiter->has_place;
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_leave_place(struct waiters *waiters, struct waiter *waiter)
{
    if (!waiter->has_place)
        return;
    pthread_mutex_lock(&waiters->lock);
    waiters->taken--;
    pthread_mutex_unlock(&waiters->lock);
    waiter->has_place = false;
}

/* The thread has resumed the connection, and so is about to end. */
static void join_background_call(struct waiters *waiters, struct waiter *waiter)
{
    if (!waiter->work)
        return;
    pthread_join(waiter->thread, NULL);
    waiter->work = NULL;
    waiters->unsent--;
}

void waiters_forget(struct waiters *waiters, struct waiter *waiter)
{
    join_background_call(waiters, waiter);
    waiters_leave_place(waiters, waiter);
}

static void fail_as_stopping(struct waiter *waiter)
{
    waiter->failed = true;
    error_set(&waiter->error, ERROR_UNAVAILABLE, NULL,
              "honed is stopping. The job goes on when it is started again: GET /jobs/%" PRId64,
              waiter->job_id);
}

bool waiters_suspend(struct waiters *waiters, struct waiter *waiter, struct scheduler *scheduler)
{
    /* A job leaves the scheduler before waiters_wake is called, so no wake-up can be missed. */
    pthread_mutex_lock(&waiters->lock);
    bool unfinished = scheduler_has(scheduler, waiter->job_id);
    bool waits = unfinished && !waiters->closed;
    if (waits) {
        MHD_suspend_connection(waiter->connection);
        waiter->next = waiters->suspended;
        waiters->suspended = waiter;
    } else if (unfinished) {
        fail_as_stopping(waiter);
    }
    pthread_mutex_unlock(&waiters->lock);
    return waits;
}

static void *run_background_call(void *context)
{
    struct waiter *waiter = context;
    struct waiters *waiters = waiter->waiters;
    waiter->work(waiter->context);
    pthread_mutex_lock(&waiters->lock);
    waiters->background_calls--;
    waiters->slow_calls -= waiter->is_slow;
    MHD_resume_connection(waiter->connection);
    pthread_mutex_unlock(&waiters->lock);
    return NULL;
}

static bool start_background_call(struct waiters *waiters, struct waiter *waiter,
                                  struct error *error)
{
    if (waiters->closed)
        return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping");
    if (waiter->is_slow && waiters->slow_calls == MAX_SLOW_CALLS)
        return fail(error, ERROR_BUSY, NULL,
                    "the limit of %d slow requests at once, such as uploads, is reached: try again",
                    MAX_SLOW_CALLS);
    return pthread_create(&waiter->thread, NULL, run_background_call, waiter) == 0 ||
           fail(error, ERROR_SYSTEM, NULL, "cannot start a thread: out of memory");
}

bool waiters_run_in_background(struct waiters *waiters, struct waiter *waiter, bool is_slow,
                               void (*work)(void *context), void *context)
{
    join_background_call(waiters, waiter);
    waiter->work = work;
    waiter->context = context;
    waiter->waiters = waiters;
    waiter->is_slow = is_slow;
    /* The new thread needs the lock to resume the connection, so it cannot do that before the
     * suspension. */
    pthread_mutex_lock(&waiters->lock);
    bool started = start_background_call(waiters, waiter, &waiter->error);
    if (started) {
        MHD_suspend_connection(waiter->connection);
        waiters->background_calls++;
        waiters->slow_calls += is_slow;
        waiters->unsent++;
    } else {
        waiter->work = NULL;
        waiter->failed = true;
    }
    pthread_mutex_unlock(&waiters->lock);
    return started;
}

void waiters_wake(struct waiters *waiters, int64_t job_id, const struct error *fault)
{
    pthread_mutex_lock(&waiters->lock);
    for (struct waiter **link = &waiters->suspended; *link;) {
        if ((*link)->job_id != job_id) {
            link = &(*link)->next;
            continue;
        }
        (*link)->failed = fault != NULL;
        if (fault)
            (*link)->error = *fault;
        resume(link);
    }
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_close(struct waiters *waiters)
{
    pthread_mutex_lock(&waiters->lock);
    waiters->closed = true;
    while (waiters->suspended) {
        fail_as_stopping(waiters->suspended);
        resume(&waiters->suspended);
    }
    for (int waited_ms = 0; waiters->background_calls > 0 ||
                            (waiters->taken + waiters->unsent > 0 && waited_ms < CLOSING_MS);
         waited_ms += waiters->background_calls == 0) {
        pthread_mutex_unlock(&waiters->lock);
        usleep(1000);
        pthread_mutex_lock(&waiters->lock);
    }
    pthread_mutex_unlock(&waiters->lock);
}
