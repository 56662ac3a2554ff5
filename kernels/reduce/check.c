/* Checks a sum exactly. Round 1 has odd integers with random signs, as wide as they can be while a
 * sum of any of them stays 8 standard deviations below where the dtype starts to round. So every
 * order gives one answer, and no term can go missing. Round 0 has the reals that are timed, under a
 * bound that a plain serial sum meets.
 *
 * i32 is exact in both. Its round 1 is all large and negative, which overflows a narrow sum
 * soonest.
 */
#include <math.h>

#include "../common/check.h"

enum { EXACT_ROUNDS = 1 };

static int exact_width(long n)
{
    int root_bits = (65 - __builtin_clzl((unsigned long)n | 1)) / 2;
    return (int)min_long(31, REAL_BITS - 3 - root_bits);
}

void prepare(long n, T *x, SUM *sum, int round, unsigned long seed)
{
    (void)sum;
    unsigned start = stream(seed, round, 0, 0), sign = IS_INTEGER ? 1U << 31 : 0;
    int width = IS_INTEGER ? 31 : exact_width(n);
#pragma omp parallel for schedule(static) if (n > PARALLEL_FROM)
    for (long i = 0; i < n; i++) {
        unsigned bits = mix(start + (unsigned)i);
        x[i] = TO_T(round ? (real)odd_integer(bits | sign, width) : uniform(bits));
    }
}

int check(long n, const T *x, const SUM *sum, int round, unsigned long seed, char *message)
{
    (void)seed;
    int is_exact = round || IS_INTEGER;
    /* Multiplied by `scale`, every input is an integer. */
    T scale = is_exact ? 1 : (T)(IS_INTEGER ? 1 : 0x1p31);
    long total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total) if (n > PARALLEL_FROM)
    for (long i = 0; i < n; i++)
        total += (long)(x[i] * scale);
    long double got = *sum, wanted = (long double)total / scale;
    /* The bound is some 50 times the usual error of a serial sum. */
    long double bound = is_exact ? 0 : 16.0L * n / (1L << REAL_BITS);
    if (fabsl(got - wanted) <= bound)
        return 1;
    int digits = IS_INTEGER ? 19 : DTYPE_BYTES * 2 + 1;
    snprintf(message, MESSAGE_BYTES, "the sum is %.*Lg%s, not %.*Lg, on %s inputs", digits, got,
             got != got ? " (or was not written)" : "", digits, wanted,
             is_exact ? "integer" : "real");
    return 0;
}
