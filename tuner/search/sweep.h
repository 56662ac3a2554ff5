/* The strategies that learn nothing from the times. The kernels take turns. */
#pragma once

#include "tuner/search/strategy.h"

enum search_step sweep_in_order(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error);
enum search_step sweep_at_random(struct search *search, struct allowance left,
                                 struct proposal *proposal, struct error *error);
