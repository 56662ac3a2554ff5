/* Recorded calls as the daemon's problems. */
#pragma once

#include "clients/cli/cli.h"
#include "clients/cli/run/profile.h"
#include "clients/cli/run/winner_cache.h"

/* Why no op computes this call; NULL if one does. */
const char *request_obstacle(const struct blas_call *call);

/* Whether an op computes the row's call, and it took enough of the time to be worth tuning. */
bool request_is_worthwhile(const struct profile *profile, const struct profile_row *row);

/* The same product in row-major form, as hone's ops take it. For a column-major gemm, A and B then
 * change places. */
struct blas_call request_by_rows(const struct blas_call *call);

/* The most threads that the row's winner may use. */
int request_threads(const struct profile_row *row);

/* Adds the op's dims. One that differs between the two calls is written as a span. */
void request_put_dims(cJSON *object, const struct blas_call *least,
                      const struct blas_call *greatest);

/* The fields that /bench and /best share, but for the dims. `cpu` is the daemon's entry for its
 * CPU. The caller deletes the object, which is NULL if memory ran out. */
cJSON *request_subject(const struct profile *profile, const struct profile_row *row,
                       const cJSON *cpu);

/* Gives the daemon's entry for its CPU, which points into `devices`. */
const cJSON *request_cpu(struct cli *cli, double patience_s, struct reply *devices,
                         struct error *error);

/* Puts the worthwhile calls that have never been tuned on the daemon's list of misses. It gives up
 * quickly and silently, as the user's program does not need a daemon. */
void request_note_misses(struct cli *cli, const struct profile *profile,
                         const struct winner_cache *cache);
