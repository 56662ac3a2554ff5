/* Reads single elements of a buffer of any type. */
#pragma once

#include <math.h>

#include "tuner/catalog/layout.h"

static inline double magnitude(double complex value)
{
    return cimag(value) == 0 ? fabs(creal(value)) : cabs(value);
}

/* Whether it still has the bytes that outputs are poisoned with. No arithmetic gives that NaN. */
bool element_is_poison(enum type type, const void *items, size_t index);

/* The element as text, to pass straight to printf. */
struct quantity element_text(enum type type, const void *items, size_t index);

/* Returns the largest finite magnitude, or NaN if no element is finite. */
double elements_largest(const struct operand *operand, const void *items);

bool elements_are_whole_numbers(const struct operand *operand, const void *items);
