/* The model of one kernel's space, and the choice of its next point from a pool of untried ones.
 * The pool lasts from one choice to the next. Each time it gains a few points: random ones,
 * neighbours of the fastest trials and neighbours of its own best. When it is full, it drops the
 * least promising. */
#pragma once

#include "tuner/search/strategy.h"

/* A learner takes about 1.7 MB, whatever the size of the space. */
struct learner *learner_create(struct search *search, size_t subspace, struct error *error);
void learner_free(struct learner *learner);

/* Returns SEARCH_DONE if the space is spent. Where time is short, it weighs a point's expected gain
 * against its cost, which is far lower if its build exists. */
enum search_step learner_propose(struct learner *learner, double left_s, struct point *point,
                                 struct error *error);
