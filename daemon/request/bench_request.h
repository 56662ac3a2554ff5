/* The body of POST /bench, read into a plan for each problem on each device. Reading the same text
 * on the same node gives the same plans in the same order, which is how a job is resumed. */
#pragma once

#include "daemon/core/node.h"
#include "tuner/tuning/tuning.h"

struct assignment {
    const struct device *device;
    struct tuning_plan plan; /* The run adds its runner, cancel flag and recorder. */
    bool narrow;             /* the request leaves some of the usual candidates out */
    /* With "together", these are its workload's span, and its weight there or NaN. */
    struct problem span;
    double weight;
};

struct bench_request {
    const struct catalog *catalog; /* The plans point into it. The request does not hold it. */
    struct assignment *assignments;
    size_t count;              /* 0 only for an empty shard */
    const struct suite *suite; /* NULL unless it names one */
    int64_t seed;
    bool wait;
    bool stores; /* else the stored winners and peaks are neither challenged nor changed */
    struct arena arena;
};

/* `seed` serves unless the text has one. The caller frees the request, also on failure. */
bool bench_request_read(struct bench_request *request, const struct node *node,
                        const struct catalog *catalog, const char *text, size_t length,
                        int64_t seed, struct error *error);

/* Refuses a request that has a space too large for its strategy, or knobs that leave no config. In
 * a long request it looks only at the first problems, so as to answer quickly. What it has not
 * decided in a second, or when `stop` is set, is left to the job. `stop` may be NULL. */
bool bench_request_check(const struct bench_request *request, const atomic_bool *stop,
                         struct error *error);

/* Returns the request's op if the client runs its trials, and else NULL. */
const struct op *bench_request_client_op(const struct bench_request *request);

void bench_request_free(struct bench_request *request);
