/* The strategies that learn from the times. They share the allowance between the kernels, and each
 * kernel's learner chooses its points. docs/method.md explains them. */
#pragma once

#include "tuner/search/strategy.h"

extern const struct model_settings model_defaults;

/* Hints first, then what each kernel's model expects most from. Unless the trials are limited, it
 * ends once no kernel has gained for long. */
enum search_step model_propose(struct search *search, struct allowance left,
                               struct proposal *proposal, struct error *error);

/* The same, but it goes on to the last point if the allowance covers them all. */
enum search_step model_or_sweep(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error);

void model_free(struct search *search);
