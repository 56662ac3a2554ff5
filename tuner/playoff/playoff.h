/* The play-off, which ends a tuning and picks its winner. The lowest of many noisy times is biased
 * low, so the leaders of the search are checked harder and timed afresh, side by side with each
 * other and with the stored winners. */
#pragma once

#include "tuner/playoff/outcome.h"
#include "tuner/tuning/tuning.h"

/* Holds the play-off in one go. The incumbents are in their stored order, best first. If the tuning
 * is cancelled, the outcome has the trials' figures and changes no winner; the device is then not
 * used, so any thread may call this. It fails as the tuning's steps do. */
bool playoff_run(struct tuning *tuning, const struct incumbent *incumbents, size_t count,
                 struct outcome *outcome, struct error *error);
