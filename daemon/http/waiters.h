/* The connections that are suspended until a job ends, or until their handler does. Any thread
 * may use these functions. */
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
    struct background_call {
        void (*work)(void *context); /* NULL if there is none */
        void *context;
        struct waiters *waiters;
        pthread_t thread;
        bool is_slow;
    } background_call;
};

struct waiters {
    pthread_mutex_t lock;
    struct waiter *suspended;
    int64_t places, taken, errands, slow_calls;
    _Atomic int64_t unsent; /* the replies that errands have made, or are making */
    atomic_bool closed;
};

/* A place is held from before a job is accepted until its reply has been sent. */
bool waiters_take_place(struct waiters *waiters, struct waiter *waiter);
void waiters_leave_place(struct waiters *waiters, struct waiter *waiter);

/* Suspends the connection and returns true, unless there is nothing to wait for. */
bool waiters_suspend(struct waiters *waiters, struct waiter *waiter, struct scheduler *scheduler);

/* Suspends the connection while `work` runs on a thread of its own. Only a few that are slow may
 * run at once. If it cannot, it fails the waiter and returns false. */
bool waiters_run_aside(struct waiters *waiters, struct waiter *waiter, bool is_slow,
                       void (*work)(void *context), void *context);

/* Must be called when the request is over. */
void waiters_forget(struct waiters *waiters, struct waiter *waiter);

/* `fault` may be NULL. */
void waiters_wake(struct waiters *waiters, int64_t job_id, const struct error *fault);

/* Wakes them all, as the server cannot stop while one is suspended, and gives their replies a
 * moment to go out. */
void waiters_close(struct waiters *waiters);
