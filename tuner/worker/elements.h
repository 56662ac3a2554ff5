/* Filling and comparing buffers of any type, for ops that bring no check of their own. */
#ifndef HONE_ELEMENTS_H
#define HONE_ELEMENTS_H

#include "tuner/catalog/problem.h"

/* Reals in [-1, 1); integers in [-100, 100], or [0, 100] if unsigned. */
void elements_randomize(const struct operand *operand, void *items, uint64_t seed);

/* Fails at the first NaN. */
bool elements_are_numbers(const struct operand *operand, const void *items, struct error *error);

/* The largest finite magnitude. */
double elements_largest(const struct operand *operand, const void *items);

/* Integers must be equal. Others may differ by `tolerance` times the largest expected value, or
 * `scale` if that is more; a negative tolerance takes the type's default. The error gives the first
 * that differs, and how many do. */
bool elements_match(const struct operand *operand, const void *items, const void *expected,
                    double tolerance, double scale, struct error *error);

#endif
