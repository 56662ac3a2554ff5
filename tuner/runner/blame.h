/* Whose fault it was when a worker did not do as it was asked: the candidate's, the op's, or
 * nobody's. The first is put in the visit's verdict, and the second in its error. */
#pragma once

#include "tuner/runner/execution.h"

/* How a request ended. */
struct failure {
    enum verb verb;
    enum exchange exchange;
    const struct worker_reply *reply;
    double waited_s, timeout_s;
};

void blame_assign(struct execution *execution, const struct failure *failure);
