/* The model of one kernel's space, and the choice of its next point. */
#pragma once

#include "tuner/search/cost_stats.h"

struct learner;

/* A learner takes about 1.7 MB, whatever the size of the space. */
struct learner *learner_create(const struct space *space, const struct model_settings *settings,
                               struct error *error);
void learner_free(struct learner *learner);

/* Sets the point of `proposal`, whose subspace is the learner's. It returns SEARCH_DONE if the
 * space is spent. */
enum search_step learner_propose(struct learner *learner, struct search *search,
                                 const struct cost_stats *costs, double left_s,
                                 struct proposal *proposal, struct error *error);
