/* A runner builds, checks and times candidates. It is all that the search and the play-off know of
 * a device, so a new place to run trials needs only a new `struct runner`. device_runner.h has the
 * one that uses a worker process, and tests invent their own. One thread uses a runner, and a call
 * to it returns soon after its deadline, with the verdict `skipped`.
 *
 * What happens to a candidate is its verdict. A function returns false, with an error, only for a
 * fault that is not the candidate's: the op's reference crashed, or the disk is full. The code is
 * ERROR_INVALID or ERROR_LIMIT if the fault is the op's on this shape, and another if the
 * machine's. */
#pragma once

#include "tuner/base/clock.h"
#include "tuner/catalog/draw.h"
#include "tuner/catalog/kernel.h"
#include "tuner/measure/readings.h"
#include "tuner/measure/sample.h"
#include "tuner/measure/statistics.h"

enum trial_status {
    TRIAL_OK,
    TRIAL_WRONG,
    TRIAL_COMPILE_ERROR,
    TRIAL_LAUNCH_ERROR,
    TRIAL_CRASH,
    TRIAL_TIMEOUT,
    TRIAL_SKIPPED, /* too slow to be worth running, or cut by a deadline */
    TRIAL_STATUS_COUNT,
};

/* The names that users see. The list ends with NULL. */
extern const char *const trial_status_names[TRIAL_STATUS_COUNT + 1];

struct verdict {
    enum trial_status status;
    char message[8192];
    double slow_call_s; /* If it was skipped as too slow, the time of one call. Otherwise 0. */
};

void verdict_pass(struct verdict *verdict);
void verdict_set(struct verdict *verdict, enum trial_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Gives the verdict `skipped`, because the deadline came. */
void verdict_cut(struct verdict *verdict, const struct deadline *deadline);

/* The caller's record of failures, which outlasts one tuning. */
struct failure_log {
    void *self;
    /* This is told of the verdicts that are not those of a trial, such as on another shape. */
    bool (*note)(void *self, const struct problem *problem, const struct candidate *candidate,
                 const struct verdict *verdict, struct error *error);
    /* This is told that a finalist has passed, and fails it if it is known to be wrong all the
     * same. */
    bool (*review)(void *self, const struct candidate *candidate, struct verdict *verdict,
                   struct error *error);
};

enum check_kind {
    /* As in the search: all of the op's rounds on a CPU, and only the timed one on a GPU. The
     * largest value of an output sets the tolerance for all its elements, as in no other kind. */
    CHECK_TRIAL,
    CHECK_OTHER_ROUNDS, /* The rounds that a trial leaves out, if there are any. */
    CHECK_ALL_ROUNDS,
    CHECK_FIRST_ROUND, /* The op's highest round, which is the most exact. */
    CHECK_BATCH,       /* A short batch on the timed inputs, made as a sample's is. */
    CHECK_REPEATS,     /* If the candidate has threads, the first round again and again. */
};

/* How a candidate is checked. All zeros is a trial's check, on the inputs that are timed. */
struct check {
    enum check_kind kind;
    bool awkward;      /* It has the op's awkward scalars and strides. */
    size_t scalar_mix; /* as in problem_mix_scalars, if it is awkward */
    enum position position;
    enum draw draw;
    bool stale_outputs; /* The outputs start as ordinary numbers, and not as NaN. */
    bool is_final;      /* A failure is not tried again in a fresh worker. */
    bool is_optional;   /* It is skipped at once if the op's own code would not end in time. */
    double call_us;     /* for CHECK_BATCH: about how long a call takes */
    double repeat_s;    /* for CHECK_REPEATS */
};

/* What a candidate is run on. */
struct task {
    struct problem problem;
    struct conditions conditions;
    uint64_t seed;
    double timeout_s;     /* for one call */
    double least_call_us; /* No call that does the work can be faster; 0 if that is not known. */
    struct check check;
    bool aside; /* It is a small extra shape, and the tuned one should stay prepared. */
    const struct failure_log *failures; /* may be NULL */
};

/* One candidate on its way through a build, a check and its samples. A runner reads only the
 * candidate, and sets only the verdict. */
struct trial {
    struct candidate candidate;
    struct verdict verdict;
    struct estimate time_us; /* of one call; NaN once it is recorded, unless the verdict is ok */
    double check_s;          /* how long checking it took */
    double spent_s;          /* of the budget, when it ended */
    struct readings readings;
};

/* Builds that are under way. */
struct compilation;

struct build_times {
    double compiled_s; /* from the first compiler's start to the last one's end */
    double queued_s;   /* of the caller's wait, while another device had the cores */
};

struct runner {
    void *self;
    /* Whether the device can run a kernel at all. If it cannot, `why` has the reason. */
    bool (*can_run)(void *self, const struct kernel *kernel, struct error *why);
    bool (*is_built)(void *self, const struct task *task, const struct candidate *candidate);
    /* Builds the trials' candidates side by side, and sets their verdicts. A candidate must be
     * built for a task before it is run on it. */
    bool (*build)(void *self, const struct task *task, struct trial *trials, size_t count,
                  const struct deadline *deadline, struct error *error);
    /* Checks a candidate as the task's `check` says, and gives the time of its last call. */
    bool (*check)(void *self, const struct task *task, const struct candidate *candidate,
                  const struct deadline *deadline, struct sample *last_call,
                  struct verdict *verdict, struct error *error);
    /* Times one batch of calls. The candidate has passed a check. */
    bool (*sample)(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline,
                   struct sample *sample, struct verdict *verdict, struct error *error);

    /* Gives what has been read of a candidate since its last check began. It may be NULL. */
    void (*read)(void *self, struct readings *readings);
    /* How long a hypervisor has so far kept each of the device's cores from it. It may be NULL. */
    double (*stolen_s)(void *self);

    /* This is NULL unless samples give a metric in place of a time. It then gives about how long a
     * call takes. */
    double (*call_us)(void *self);

    /* These do `build` in two halves. `start_build` is NULL unless the device can be timed
     * meanwhile. What is started must be either finished or dropped. */
    struct compilation *(*start_build)(void *self, const struct task *task,
                                       const struct trial *trials, size_t count,
                                       struct error *error);
    bool (*finish_build)(struct compilation *compilation, struct trial *trials,
                         const struct deadline *deadline, struct build_times *times,
                         struct error *error);
    void (*drop_build)(struct compilation *compilation);
};
