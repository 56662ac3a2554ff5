/* The scale, the bias and the activation, applied to sums that are already in y.
 *
 * Needs RELU, GELU and SILU, and the macros of weights.h and common/vectors.h.
 * Provides finish_rows. */
#pragma once

#include "../common/partial_vectors.h"

static INLINED vector blend(int_vector mask, vector if_set, vector otherwise)
{
    return (vector)((mask & (int_vector)if_set) | (~mask & (int_vector)otherwise));
}

/* e^x = 2^i e^r, where r is within half of ln 2, and a Taylor series gives e^r to 2e-7. At the
 * limits to which x is held, 2^i comes to 0 and to infinity. */
static INLINED vector exponential(vector x)
{
    const vector zero = {0};
    const float rounder = 0x1.8p23F;
    x = blend(x > 89, zero + 89, blend(x < -88, zero - 88, x));
    vector shifted = in_register(x * 1.44269504F + rounder), whole = shifted - rounder;
    vector r = in_register(x - whole * 0.693359375F) + whole * 2.12194440e-4F;
    vector series =
        1 + r * (1 + r * (0.5F +
                          r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
    return series * (vector)((((int_vector)shifted + 127) & 0xff) * (1 << 23));
}

/* The normal distribution's tail is by formula 7.1.26 of Abramowitz and Stegun, which is good to
 * 1e-7. */
static INLINED vector gelu(vector z)
{
    vector size = blend(z < 0, -z, z), t = 1 / (1 + 0.231641888F * size);
    vector tail =
        t *
        (0.127414796F +
         t * (-0.142248368F + t * (0.710706871F + t * (-0.726576014F + t * 0.530702715F)))) *
        exponential(-0.5F * z * z);
    return z * blend(z < 0, tail, 1 - tail);
}

static INLINED vector activate(vector z)
{
    if (RELU)
        z = blend(z < 0, (vector){0}, z);
    if (GELU)
        z = gelu(z);
    if (SILU)
        z /= 1 + exponential(-z);
    return z;
}

/* Finishes the columns from `first` up to `end` of some rows, which are `stride` elements apart. */
SEPARATE static void finish_rows(float *y, long stride, long rows, long first, long end,
                                 const float *scale, const float *bias)
{
    for (long j = first; j < end; j += WIDTH) {
        long count = min_long(WIDTH, end - j);
        vector offsets = load_masked(bias + j, count);
        ROLLED
        for (float *at = y + j; at < y + j + rows * stride; at += stride) {
            vector sums = load_masked(at, count);
            if (HAS_SCALE)
                sums *= load_masked(scale + j, count);
            store_masked(at, activate(sums + offsets), count);
        }
    }
}
