/* What `hone run` and hone-blas-replay share, in a file that is descriptor 3 of the second. */
#pragma once

#include "clients/blas/record.h"

enum { REPLAY_FD = 3, REPLAY_MAX_ROUNDS = 64 };

/* Calls go through this many copies of an operand in turn, so that it is in the cache in which the
 * program would find it. */
struct replayed_operand {
    int64_t copies;
    uint32_t misalignment; /* in bytes, from the start of a cache line */
};

struct replay {
    struct recorded_library library;
    char stand_in[PATH_MAX]; /* a libhone_blas.so with the winner */
    int team_size;           /* of that winner */
    struct blas_call call;
    struct replayed_operand operands[BLAS_OPERANDS];

    /* The result: the time of one call in each round. */
    size_t rounds, disturbed_batches; /* a round has two batches */
    double library_us[REPLAY_MAX_ROUNDS], winner_us[REPLAY_MAX_ROUNDS];
};
