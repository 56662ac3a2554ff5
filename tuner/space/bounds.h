/* What an expression can come to while some of its variables are not yet set. The answer errs on
 * one side only: an expression that is said not to hold does not, however they are set. */
#pragma once

#include "tuner/space/expr.h"

/* A set that holds every possible value: the integers from `least` to `most`, `step` apart. The set
 * of all 64-bit integers also holds every name. */
struct bounds {
    int64_t least, most;
    int64_t step;     /* This is 0 if there is only one value. */
    const char *name; /* If this is not NULL, it is the only value. It is borrowed. */
};

/* `count` is at least 1. */
struct bounds bounds_of_values(const struct value *values, size_t count);

/* Variables whose bit is in `unset` lie within their `bounds`, and the others are in `slots`. */
bool expr_may_hold(const struct expr *expr, const struct value *slots, uint64_t unset,
                   const struct bounds *bounds);
