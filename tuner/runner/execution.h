/* One check or sample of a candidate, in a station's worker. It fails as runner.h says. */
#pragma once

#include "tuner/runner/runner.h"
#include "tuner/runner/worker_state.h"

/* The caller gives the fields up to `error`, and leaves the rest zero. */
struct execution {
    struct worker_state *worker_state;
    const struct task *task;
    const struct deadline *deadline;
    const struct batch *batch; /* NULL for a check */
    struct sample *sample;
    struct verdict *verdict;
    struct error *error;
    struct workload workload;
    struct invocation invocation;
    bool lacks_module;
    bool faulted;              /* `error` is set */
    double waited_s;           /* for the last reply */
    enum worker_answer answer; /* the last */
};

bool runner_execute(struct execution *execution, const struct candidate *candidate);
