/* The winners that are linked into this copy of the library. `hone run` writes their table. */
#pragma once

#include "clients/blas/call.h"

enum { MAX_WINNERS = 512 };

/* The calls that a winner takes. */
struct winner_scope {
    struct blas_call call;
    uint64_t library;
    int32_t least_threads, most_threads; /* that the library had when the winner beat it */
    int32_t team_size;                   /* the threads that the winner needs */
};

struct blas_winner {
    struct winner_scope scope;
    void (*run)(const void *alpha, const void *a, const void *b, const void *beta, void *c);
};

/* Ends with one whose `run` is NULL. */
extern const struct blas_winner hone_winners[];
