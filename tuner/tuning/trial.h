/* The steps that one candidate goes through. As with a runner, one returns false only for a fault
 * that is not the candidate's. */
#pragma once

#include "tuner/measure/statistics.h"
#include "tuner/runner/runner.h"

/* What stays the same for all the candidates of a problem. */
struct trial_context {
    struct runner runner;
    const struct clock *clock;
    struct task task;
    struct facts facts;
    struct sampling sampling;
    size_t parallel_builds;
};

struct timing {
    struct estimate time_us;
    double check_s; /* how long verifying it took */
};

/* For a candidate of which only an earlier time is known. */
struct timing timing_assumed(double time_us);

/* Predicts a call's time from smaller shapes, and gives the verdict `skipped` if a trial would not
 * end by the deadline. Stopping a call that runs too long would cost the warm worker. */
void trial_predict_time(const struct trial_context *context, const struct candidate *candidate,
                        const struct deadline *deadline, struct verdict *verdict);

struct trial_terms {
    double leader_us;   /* INFINITY if there is none */
    double enough_at_s; /* after this, one sample will do */
};

/* Verifies a built candidate, then samples it until the stopping rule is met. */
bool trial_run(const struct trial_context *context, const struct candidate *candidate,
               struct trial_terms terms, const struct deadline *deadline, struct timing *timing,
               struct verdict *verdict, struct error *error);

/* One sample, taken again if it was disturbed and there is time. */
bool trial_sample(const struct trial_context *context, const struct candidate *candidate,
                  const struct batch *batch, const struct deadline *deadline, struct sample *sample,
                  struct verdict *verdict, struct error *error);

/* These two are in finalist_checks.c, and docs/method.md describes them. `call_us` is the time of
 * one call, and the candidate has passed a trial.
 *
 * The first verifies it on what a trial does not cover, as far as its constraints allow: other
 * shapes, scalars, addresses and values. If the deadline cuts it short, the verdict is `skipped`.
 */
bool finalist_check_edge_cases(const struct trial_context *context,
                               const struct candidate *candidate, double call_us,
                               const struct deadline *deadline, struct verdict *verdict,
                               struct error *error);

/* The second is for one that is about to be reported. It verifies it again, and spends up to about
 * `spare_s` more on looking for races and for faults that show only at the tuned shape. */
bool finalist_confirm(const struct trial_context *context, const struct candidate *candidate,
                      double call_us, double spare_s, const struct deadline *deadline,
                      struct verdict *verdict, struct error *error);
