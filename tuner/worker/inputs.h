/* Fills the input buffers of an op that has no check of its own, and changes them slightly. The
 * same seed gives the same values, whatever the number of threads. */
#pragma once

#include "tuner/catalog/draw.h"

void inputs_draw(const struct operand *operand, void *items, enum draw draw, uint64_t seed);

/* Moves each real element up or down by about `share` of itself, within its range. With the same
 * seed, a negative share moves each the other way. */
void inputs_perturb(const struct operand *operand, void *items, double share, uint64_t seed);

/* Adds `share` of the largest timed value to each real element but 0, within its range. */
void inputs_shift(const struct operand *operand, void *items, double share);

/* Gives about one element in `period`, and at least one, a very different value. */
void inputs_replace_some(const struct operand *operand, void *items, size_t period, uint64_t seed);
