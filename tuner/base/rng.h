/* Seeded random numbers (SplitMix64): `struct rng rng = {seed}`. The same on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct rng {
    uint64_t state;
};

static inline uint64_t rng_next(struct rng *rng)
{
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* Returns a number in [0, 1). */
static inline double rng_real(struct rng *rng)
{
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

/* Returns a number in [0, bound), for a bound of 1 to 2^32. */
static inline size_t rng_below(struct rng *rng, size_t bound)
{
    return (size_t)(((rng_next(rng) >> 32) * bound) >> 32);
}
