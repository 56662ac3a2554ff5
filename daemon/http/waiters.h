/* The connections that are suspended, either until a job ends or until a background call has run
 * their handler on a thread of its own. A suspended connection takes no HTTP thread. The caller
 * owns each waiter, and any thread may use these functions. */
#pragma once

#include <microhttpd.h>
#include <pthread.h>

#include "daemon/jobs/scheduler.h"

struct waiter {
    struct MHD_Connection *connection;
    int64_t job_id;
    bool has_place;
    bool failed; /* once resumed: the job cannot be given, for the reason in `error` */
    struct error error;
    struct waiter *next;
    /* The rest is for a background call. */
    void (*work)(void *context); /* NULL if there is none */
    void *context;
    struct waiters *waiters;
    pthread_t thread;
    bool is_slow;
};

struct waiters {
    pthread_mutex_t lock;
    struct waiter *suspended;
    int64_t places, taken, background_calls, slow_calls;
    _Atomic int64_t unsent; /* the replies of background calls, until they are sent */
    atomic_bool closed;
};

/* Only so many clients may wait for jobs. Each holds a place from before its job is accepted until
 * its reply has been sent. If none is free, `has_place` stays false. */
void waiters_take_place(struct waiters *waiters, struct waiter *waiter);
void waiters_leave_place(struct waiters *waiters, struct waiter *waiter);

/* Suspends the connection and returns true, unless there is nothing to wait for. */
bool waiters_suspend(struct waiters *waiters, struct waiter *waiter, struct scheduler *scheduler);

/* Suspends the connection while `work` runs on a thread of its own. Only a few that are slow may
 * run at once. If it cannot, it fails the waiter and returns false. */
bool waiters_run_in_background(struct waiters *waiters, struct waiter *waiter, bool is_slow,
                               void (*work)(void *context), void *context);

/* Joins the waiter's thread and frees its place. It must be called when the request is over. */
void waiters_forget(struct waiters *waiters, struct waiter *waiter);

/* Resumes the connections that wait for the job. If `fault` is not NULL, they fail with it. */
void waiters_wake(struct waiters *waiters, int64_t job_id, const struct error *fault);

/* Resumes all connections, as the server cannot stop while one is suspended. It waits for the
 * background calls, and gives the replies a moment to go out. */
void waiters_close(struct waiters *waiters);
