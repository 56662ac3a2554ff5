/* No tolerance can tell a dropped element from rounding in a sum of millions. So round 1 has small
 * integers, on which every order of summation is exact. Round 0, which is timed, has reals. */
#include <math.h>
#include <stdio.h>

#include "reference.c" /* NOLINT(bugprone-suspicious-include) */

enum { EXACT_ROUNDS = 1 };

void prepare(long n, float *x, double *sum, int round, unsigned long seed)
{
    (void)sum;
    for (long i = 0; i < n; i++) {
        seed = seed * 6364136223846793005UL + 1442695040888963407UL;
        x[i] = round ? (float)(1 + (seed >> 63)) : (float)(seed >> 40) * 0x1p-23F - 1;
    }
}

int check(long n, const float *x, const double *sum, int round, unsigned long seed, char *message)
{
    (void)seed;
    double expected = 0;
    reference(n, x, &expected);
    snprintf(message, 256, "the sum is %.17g, not %.17g", *sum, expected);
    return fabs(*sum - expected) <= (round ? 0 : 1e-4 * expected);
}
