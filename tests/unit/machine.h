/* An invented machine: a clock that moves only when something is timed, and noise of four kinds. */
#pragma once

#include <math.h>

#include "tuner/base/clock.h"
#include "tuner/base/rng.h"
#include "tuner/measure/sample.h"

struct machine {
    struct rng rng;
    double now_s;
    double jitter;    /* each sample is slower by up to this share */
    double drift;     /* the machine slows by up to this share, and recovers, every half second */
    double outliers;  /* the share of samples that take ten times as long */
    double slow_mode; /* the share of samples that take 1.8 times as long */
    double tick_us;   /* of its clock; 0 for a perfect one */
};

static inline double machine_now_s(void *machine)
{
    return ((struct machine *)machine)->now_s;
}

/* The time that one call seems to take, in a batch of calls that each truly take `true_us`. */
static inline double machine_time_us(struct machine *machine, double true_us, int64_t calls)
{
    double batch_us = true_us * (double)calls * (1 + machine->jitter * rng_real(&machine->rng)) *
                      (1 + machine->drift * pow(sin(2 * M_PI * machine->now_s), 2));
    batch_us *= rng_real(&machine->rng) < machine->outliers ? 10 : 1;
    batch_us *= rng_real(&machine->rng) < machine->slow_mode ? 1.8 : 1;
    double start_us = machine->now_s * 1e6, tick_us = machine->tick_us;
    machine->now_s += batch_us * 1e-6;
    if (tick_us > 0)
        batch_us = (floor((start_us + batch_us) / tick_us) - floor(start_us / tick_us)) * tick_us;
    return fmax(batch_us / (double)calls, 1e-4);
}
