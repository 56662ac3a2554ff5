#include "tuner/build/cpu_lock.h"

#include <stdint.h>
#include <time.h>

#include "tuner/base/clock.h"

/* How often to look for a cancellation. Each look takes a core from a timed kernel for a moment. */
enum { LOOK_EVERY_NS = 200 * 1000 * 1000, NS_PER_S = 1000 * 1000 * 1000 };

struct gate_waiter {
    struct gate_waiter *next;
};

void gate_init(struct gate *gate)
{
    *gate = (struct gate){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

/* With NULL, the end of the queue. */
static struct gate_waiter **link_to(struct gate *gate, const struct gate_waiter *waiter)
{
    struct gate_waiter **link = &gate->queue;
    while (*link && *link != waiter)
        link = &(*link)->next;
    return link;
}

static void wait_a_while(struct gate *gate)
{
    int64_t until_ns = (int64_t)(clock_monotonic_s() * NS_PER_S) + LOOK_EVERY_NS;
    struct timespec until = {until_ns / NS_PER_S, until_ns % NS_PER_S};
    pthread_cond_clockwait(&gate->changed, &gate->lock, CLOCK_MONOTONIC, &until);
}

bool gate_enter(struct gate *gate, const atomic_bool *cancel)
{
    struct gate_waiter self = {0};
    pthread_mutex_lock(&gate->lock);
    *link_to(gate, NULL) = &self;
    while ((gate->taken || gate->queue != &self) && !atomic_load(cancel))
        wait_a_while(gate);
    bool entered = !gate->taken && gate->queue == &self;
    gate->taken |= entered;
    *link_to(gate, &self) = self.next;
    pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->lock);
    return entered;
}

void gate_leave(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->taken = false;
    pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->lock);
}
