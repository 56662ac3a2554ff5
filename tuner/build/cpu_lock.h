/* Whose turn it is on the host's cores: the CPU device's, or that of the compilers for another
 * device. One has them at a time, in the order of asking, so no compiler runs while the CPU is
 * being timed, and several GPUs do not each start a compiler on every core. */
#pragma once

#include <pthread.h>

#include "tuner/base/clock.h"

struct gate {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool taken;
    struct gate_waiter *queue;
};

void gate_init(struct gate *gate);

/* False, and not inside, if `cancel` is set while it waits. */
bool gate_enter(struct gate *gate, const atomic_bool *cancel);
void gate_leave(struct gate *gate);
