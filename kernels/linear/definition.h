/* The activations as they are defined, in double precision. If several are set, they apply in this
 * order.
 *
 * Needs RELU, GELU and SILU.
 * Provides activated. */
#pragma once

#include <math.h>

static inline double activated(double z)
{
    z = RELU && z < 0 ? 0 : z;
    z = GELU ? z / 2 * erfc(-z * M_SQRT1_2) : z;
    return SILU ? z / (1 + exp(-z)) : z;
}
