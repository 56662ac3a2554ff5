/* Finds some problem that a kernel can run, so that an upload can be compiled before anyone has
 * asked to tune it. */
#pragma once

#include "tuner/catalog/kernel.h"

struct example_problem {
    struct problem problem;
    struct candidate candidate; /* the kernel's default config for it */
};

/* Tries usual sizes, and then those that the constraints mention, for a fraction of a second. Fails
 * with the reason why the first of them is not legal. */
bool example_problem_find(const struct kernel *kernel, enum type dtype, const struct facts *facts,
                          struct example_problem *example, struct error *error);
