/* The winners that are linked into this copy of the library. `hone run` writes their table. */
#pragma once

#include "clients/blas/call.h"

enum { MAX_WINNERS = 512 };

/* Calls that differ only in their sizes. Each size lies between those of two calls, and the number
 * of multiply-adds between two limits. It is a family, unless the two calls are equal. */
struct call_range {
    struct blas_call least, greatest;
    double least_work, most_work;
};

static inline double blas_call_work(const struct blas_call *call)
{
    return (double)call->m * call->n * call->k;
}

static inline struct call_range call_range_of(const struct blas_call *call)
{
    return (struct call_range){*call, *call, blas_call_work(call), blas_call_work(call)};
}

static inline bool call_range_is_family(const struct call_range *range)
{
    return !blas_call_equal(&range->least, &range->greatest);
}

static inline bool call_range_covers(const struct call_range *outer, const struct call_range *inner)
{
    bool covers = outer->least.words[3] == inner->least.words[3];
    for (int i = 0; covers && i < BLAS_SIZES; i++)
        covers = outer->least.sizes[i] <= inner->least.sizes[i] &&
                 outer->greatest.sizes[i] >= inner->greatest.sizes[i];
    return covers && outer->least_work <= inner->least_work && outer->most_work >= inner->most_work;
}

/* The calls that a winner takes. */
struct winner_scope {
    struct call_range calls;
    uint64_t library;
    int32_t least_threads, most_threads; /* that the library had when the winner beat it */
    int32_t team_size;                   /* the threads that the winner needs */
};

/* `run` is NULL for a call on which the library was as fast, so that no family takes it. */
struct blas_winner {
    struct winner_scope scope;
    void (*run)(const void *alpha, const void *a, const void *b, const void *beta, void *c,
                const int32_t *sizes);
};

/* Ends with one whose library is 0. */
extern const struct blas_winner hone_winners[];
