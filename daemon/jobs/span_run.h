/* A run's work on one workload of a request with "together": the plan of its span, and the results
 * and the winners that come of it. A zeroed one is closed. */
#pragma once

#include "daemon/request/bench_request.h"
#include "daemon/winners/job_winners.h"
#include "tuner/span/span_tuning.h"

struct span_run {
    struct span_tuning *tuning; /* NULL if it is closed */
    struct subject subject;     /* Its problem is the span. */
    size_t *positions;          /* of its problems in the job */
    size_t count;
    struct job_winners job_winners;
    struct selector incumbent;
    bool has_fresh_incumbent;
    struct arena arena;
};

/* Opens the workload of the assignment at `position`. The caller has filled in the plan's `tuning`
 * and `move_to`, and closes the run even after a failure. */
bool span_run_open(struct span_run *run, const struct node *node,
                   const struct bench_request *request, size_t position, struct span_plan plan,
                   struct error *error);

/* Once the tuning has ended: stores a result for each problem and, if `stores`, the selector. */
bool span_run_store(struct span_run *run, int64_t job_id, bool stores, struct error *error);

void span_run_close(struct span_run *run);
