/* The steps of one candidate's trial: a prediction of its time, a check and some samples. As with a
 * runner, what happens to the candidate is in its verdict, and a function returns false only for a
 * fault that is not the candidate's. */
#pragma once

#include "tuner/runner/runner.h"

/* A flop or a byte can take this much longer on another shape, as when it leaves the caches. */
#define WORST_SHAPE_SLOWDOWN 8.0

/* What stays the same for all the candidates of a problem. */
struct trial_context {
    struct runner runner;
    const struct clock *clock;
    struct task task;
    struct facts facts;
    struct sampling sampling;
    size_t parallel_builds;
};

/* About how long a call takes whose samples give `time_us`, which may be a metric instead. */
double trial_call_us(const struct trial_context *context, double time_us);

/* The batch for a sample of such calls. */
struct batch trial_batch(const struct trial_context *context, double time_us);

/* About how long it takes to check a candidate of which only the time of a call is known. */
double trial_assumed_check_s(const struct trial_context *context, double time_us);

/* Predicts a call's time from smaller shapes, and gives the verdict `skipped` if the trial would
 * not end by the deadline. Stopping a call that runs too long would cost the warm worker. */
void trial_predict_time(const struct trial_context *context, struct trial *trial,
                        const struct deadline *deadline);

/* Checks a built candidate, then samples it until the stopping rule is met. `leader_us` is the best
 * time so far, or INFINITY. After the moment `enough_at_s`, one sample will do. */
bool trial_run(const struct trial_context *context, struct trial *trial, double leader_us,
               double enough_at_s, const struct deadline *deadline, struct error *error);

/* Takes one sample, and takes it again if it was disturbed and there is time. */
bool trial_sample(const struct trial_context *context, const struct candidate *candidate,
                  const struct batch *batch, const struct deadline *deadline, struct sample *sample,
                  struct verdict *verdict, struct error *error);
