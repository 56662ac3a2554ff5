/* The requests to a worker that make up one check or one sample. The worker must be running. Each
 * function leaves its outcome in the visit: a verdict on the candidate, or a fault that is not the
 * candidate's. */
#pragma once

#include "tuner/runner/execution.h"

/* Checks the candidate as the task's `check` says. */
void worker_calls_check(struct execution *execution, const struct candidate *candidate);

/* Checks it before and after many calls, as what went wrong in a used worker may have needed those.
 */
void worker_calls_check_under_load(struct execution *execution, const struct candidate *candidate);

/* Takes a sample. The candidate is wrong if it cannot have done the work in the time measured. */
void worker_calls_sample(struct execution *execution, const struct candidate *candidate);
