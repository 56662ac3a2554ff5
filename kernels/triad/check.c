/* Checks that every output of triad has its one right value. */
#include "../common/stream_check.h"

/* b leaves this many bits of its significand 0. alpha b is then exact, so the result is the same
 * with and without a fused multiply-add. */
enum { ALPHA_BITS = 2 };

void prepare(long n, T alpha, T *a, T *b, T *c, int round, unsigned long seed)
{
    (void)alpha, (void)c;
    fill_vector(n, a, stream(seed, round, 0, 0), 0);
    fill_vector(n, b, stream(seed, round, 1, 0), ALPHA_BITS);
}

int check(long n, T alpha, const T *a, const T *b, const T *c, int round, unsigned long seed,
          char *message)
{
    (void)round, (void)seed;
    return is_combination(n, 1, a, alpha, b, c, "c", message);
}
