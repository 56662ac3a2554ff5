/* The checks that a candidate must pass beyond its trial, before it can win or be exported.
 * docs/method.md describes them. The candidate has passed a trial, and `call_us` is the time of one
 * call. The result is in the verdict, which is `skipped` if the deadline cut the checks short. A
 * function returns false only for a fault of the machine's. */
#pragma once

#include "tuner/tuning/trial.h"

/* Checks the candidate on what a trial does not cover, as far as its constraints allow: other
 * shapes, scalars, addresses and values. */
bool finalist_check_edge_cases(const struct trial_context *context,
                               const struct candidate *candidate, double call_us,
                               const struct deadline *deadline, struct verdict *verdict,
                               struct error *error);

/* Checks a candidate again just before it is reported, and spends up to about `spare_s` more on
 * looking for races and for faults that show only at the tuned shape. */
bool finalist_confirm(const struct trial_context *context, const struct candidate *candidate,
                      double call_us, double spare_s, const struct deadline *deadline,
                      struct verdict *verdict, struct error *error);
