/* The inside of a device's runner: what it knows of its worker, and one execution, which is one
 * check or sample of a candidate in that worker. An execution ends as runner.h says, with a verdict
 * on the candidate or with a fault that is not the candidate's. */
#pragma once

#include <sys/types.h>

#include "tuner/base/digest.h"
#include "tuner/device/dependencies.h"
#include "tuner/runner/device_runner.h"
#include "tuner/runner/worker_process.h"

/* This is far more than the finalists of one problem need. */
enum { REMEMBERED_KEYS = 256 };

/* The most recent of some hashes. */
struct recent_keys {
    uint64_t keys[REMEMBERED_KEYS];
    size_t added;
};

/* What is known of one of the worker's sets of buffers. */
struct workspace_state {
    size_t room_bytes; /* the most that its buffers may have grown to */
    bool holds_timed_inputs;
    struct workload workload; /* whose inputs those are */
    /* These two outlast a worker. */
    uint64_t shape_key;
    double preparing_s; /* the longest that the op has taken to prepare that shape's timed inputs */
};

struct device_runner {
    const struct device *device;
    struct worker worker;
    bool used; /* The worker has run some candidate's code. */
    /* The candidate for whose second try the worker was started, until another one runs. */
    struct digest suspect;
    ino_t cache_inode;                 /* of the folder that the worker may read */
    int64_t cache_replacements;        /* the cache's count when the worker was started */
    struct loaded_libraries libraries; /* that candidates may have brought into the worker */
    struct workspace_state workspaces[WORKSPACE_COUNT];
    struct readings readings;

    /* The rest outlasts a worker. */
    _Atomic int64_t starts;
    struct recent_keys fatal_inputs;  /* on which the op's own code has crashed or hung */
    struct recent_keys whole_writers; /* candidates and shapes whose check wrote every output */
};

/* The caller gives the fields up to `error`, and leaves the rest zero. */
struct execution {
    struct device_runner *runner;
    const struct task *task;
    const struct candidate *candidate;
    const struct deadline *deadline;
    const struct batch *batch; /* NULL for a check */
    struct sample *sample;
    struct verdict *verdict;
    struct error *error;
    struct workload workload;
    struct invocation invocation;
    struct invocation reference; /* It is set only for STANDARD_ON_DEVICE. */
    bool lacks_module;           /* Something that it needs has left the build cache. */
    bool faulted;                /* `error` is set. */
    double waited_s;             /* for the last reply */
    enum worker_answer answer;   /* in the last reply */
};

/* These make one try at an execution, in a worker that is running. The first checks the candidate
 * as the task says. The second does so before and after many calls, as what went wrong in a used
 * worker may have needed those. The third takes a sample, and finds the candidate wrong if it
 * cannot have done the work in the time measured. */
void worker_calls_check(struct execution *execution);
void worker_calls_check_under_load(struct execution *execution);
void worker_calls_sample(struct execution *execution);

/* Decides whose fault it was that a request failed. The candidate's goes in the execution's
 * verdict, and the op's in its error. If the deadline cut the request short, it is nobody's. */
void execution_blame(struct execution *execution, enum verb verb, enum exchange_result result,
                     const struct worker_reply *reply, double timeout_s);
