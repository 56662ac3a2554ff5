/* Checks every output of linear, in time proportional to the size of the matrices.
 *
 * In rounds 1 and 2, one of x and W is +-1, and the other has odd integers that are too wide for a
 * narrower format, so every honest sum is exact. x is scaled by a power of two, so that the
 * activations get values near 0. Freivalds' test cannot see through an activation. Instead each row
 * of x differs from one of the first few in just one term, which gives every sum for the cost of
 * those few rows.
 *
 * Round 0 has the random reals that are timed. A few hundred of its outputs are compared with sums
 * in double precision. */
#include "weights.h"

#include "../common/check.h"
#include "definition.h"

enum { EXACT_ROUNDS = 2, FIRST_ROWS = 3, SAMPLED_OUTPUTS = 256 };

/* An activation may be off by this share of its argument's size, or of 1. Real sums may be off by
 * this share of their terms' magnitudes together, which is some 30 times the usual error. */
static const double activation_error = 1e-6, sum_error = 2e-6;

/* Random signs keep a sum of k terms of this width 8 standard deviations below 2^24. */
static int wide_bits(long k, int most)
{
    int bits = 20 - (ilogb((double)k) + 1) / 2;
    return bits < most ? bits : most;
}

static void fill_w(long n, long k, weight *w, int round, int bits, unsigned long seed)
{
#pragma omp parallel for if (n * k > PARALLEL_FROM)
    for (long j = 0; j < n; j++) {
        unsigned start = stream(seed, round, 1, j);
        for (long p = 0; p < k; p++) {
            unsigned random = mix(start + (unsigned)p);
            w[j * k + p] = weight_of(round       ? (float)odd_integer(random, bits)
                                     : HAS_SCALE ? (float)((int)random >> 24)
                                                 : uniform(random));
        }
    }
}

void prepare(long m, long n, long k, float *x, weight *w, float *scale, float *bias, float *y,
             int round, unsigned long seed)
{
    int x_bits = round == 2 ? wide_bits(k, 12) : 1;
    int w_bits = round == 1 ? wide_bits(k, sizeof(weight) == 4 ? 12 : HAS_SCALE ? 7 : 8) : 1;
    float unit = ldexpf(1, 3 - x_bits - w_bits - ilogb((double)k) / 2);
    (void)y;
    fill_w(n, k, w, round, w_bits, seed);
    for (long i = 0; i < m; i++) {
        unsigned start = stream(seed, round, 0, round ? i % FIRST_ROWS : i);
        for (long p = 0; p < k; p++)
            x[i * k + p] = round ? unit * (float)odd_integer(mix(start + (unsigned)p), x_bits)
                                 : uniform(mix(start + (unsigned)p));
        if (round && i >= FIRST_ROWS)
            x[i * k + stream(seed, round, 3, i) % k] += unit * (float)(2 + 2 * (i % 61));
    }
    for (long j = 0; j < n; j++) {
        unsigned random = stream(seed, round, 2, j);
        bias[j] = round ? unit * (float)odd_integer(random, x_bits + w_bits + 2) : uniform(random);
        if (HAS_SCALE)
            scale[j] = round ? ldexpf(random & 1 << 20 ? -1 : 1, -(int)(random >> 21 & 1))
                             : uniform(mix(random)) / 128;
    }
}

/* Every partial sum of the exact rounds is a float, so this adds them in any order. */
static float exact_sum(const float *x, const weight *w, long k)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (long p = 0; p < k; p++)
        sum += x[p] * weight_value(w[p]);
    return sum;
}

static int is_near(float got, double z, double error, long i, long j, char *message)
{
    double wanted = activated(z);
    if (fabs(got - wanted) <= error + (GELU || SILU ? activation_error * fmax(1, fabs(z)) : 0))
        return 1;
#pragma omp critical
    snprintf(message, MESSAGE_BYTES, "y[%ld][%ld] is %s, not %.9g, on %s inputs", i, j,
             show(got).text, wanted, error > 0 ? "real" : "exact");
    return 0;
}

int check(long m, long n, long k, const float *x, const weight *w, const float *scale,
          const float *bias, const float *y, int round, unsigned long seed, char *message)
{
    int is_right = 1;
    for (long s = 0; round == 0 && is_right && s < min_long(SAMPLED_OUTPUTS, m * n); s++) {
        long i = m * n > SAMPLED_OUTPUTS ? stream(seed, 0, 3, 2 * s) % m : s / n;
        long j = m * n > SAMPLED_OUTPUTS ? stream(seed, 0, 3, 2 * s + 1) % n : s % n;
        double z = bias[j], size = fabs(z) + 1e-30;
        for (long p = 0; p < k; p++) {
            double term =
                (double)x[i * k + p] * weight_value(w[j * k + p]) * (HAS_SCALE ? scale[j] : 1);
            z += term;
            size += fabs(term);
        }
        is_right = is_near(y[i * n + j], z, sum_error * size, i, j, message);
    }
    if (round == 0)
        return is_right;
#pragma omp parallel for reduction(& : is_right) if (n * (m + k) > PARALLEL_FROM)
    for (long j = 0; j < n; j++) {
        float sums[FIRST_ROWS] = {0};
        for (long i = 0; i < m && is_right; i++) {
            long first = i % FIRST_ROWS, p = stream(seed, round, 3, i) % k;
            if (i == first)
                sums[i] = exact_sum(x + i * k, w + j * k, k);
            double sum = sums[first] +
                         (double)(x[i * k + p] - x[first * k + p]) * weight_value(w[j * k + p]);
            is_right &= is_near(y[i * n + j], (HAS_SCALE ? sum * scale[j] : sum) + bias[j], 0, i, j,
                                message);
        }
    }
    return is_right;
}
