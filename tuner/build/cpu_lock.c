#include "tuner/build/cpu_lock.h"

#include <stdint.h>
#include <time.h>

#include "tuner/base/clock.h"

/* How often to look for a cancellation. Each look takes a core from a timed kernel for a moment. */
enum { POLL_INTERVAL_NS = 200 * 1000 * 1000, NS_PER_S = 1000 * 1000 * 1000 };

struct cpu_lock_waiter {
    struct cpu_lock_waiter *next;
};

void cpu_lock_init(struct cpu_lock *cpu_lock)
{
    *cpu_lock =
        (struct cpu_lock){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

/* Returns the queue's link to a waiter, or with NULL the link at its end. */
static struct cpu_lock_waiter **link_to(struct cpu_lock *cpu_lock,
                                        const struct cpu_lock_waiter *waiter)
{
    struct cpu_lock_waiter **link = &cpu_lock->queue;
    while (*link && *link != waiter)
        link = &(*link)->next;
    return link;
}

static void wait_a_while(struct cpu_lock *cpu_lock)
{
    int64_t until_ns = (int64_t)(clock_monotonic_s() * NS_PER_S) + POLL_INTERVAL_NS;
    struct timespec until = {until_ns / NS_PER_S, until_ns % NS_PER_S};
    pthread_cond_clockwait(&cpu_lock->changed, &cpu_lock->lock, CLOCK_MONOTONIC, &until);
}

bool cpu_lock_enter(struct cpu_lock *cpu_lock, const atomic_bool *cancel)
{
    struct cpu_lock_waiter self = {0};
    pthread_mutex_lock(&cpu_lock->lock);
    *link_to(cpu_lock, NULL) = &self;
    while ((cpu_lock->taken || cpu_lock->queue != &self) && !atomic_load(cancel))
        wait_a_while(cpu_lock);
    bool entered = !cpu_lock->taken && cpu_lock->queue == &self;
    cpu_lock->taken |= entered;
    *link_to(cpu_lock, &self) = self.next;
    pthread_cond_broadcast(&cpu_lock->changed);
    pthread_mutex_unlock(&cpu_lock->lock);
    return entered;
}

void cpu_lock_leave(struct cpu_lock *cpu_lock)
{
    pthread_mutex_lock(&cpu_lock->lock);
    cpu_lock->taken = false;
    pthread_cond_broadcast(&cpu_lock->changed);
    pthread_mutex_unlock(&cpu_lock->lock);
}
