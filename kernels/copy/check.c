/* Checks that every output of copy has its one right value. */
#include "../common/stream_check.h"

void prepare(long n, T *a, T *b, int round, unsigned long seed)
{
    (void)b;
    fill_vector(n, a, stream(seed, round, 0, 0), 0);
}

int check(long n, const T *a, const T *b, int round, unsigned long seed, char *message)
{
    (void)round, (void)seed;
    return is_combination(n, 1, a, 0, a, b, "b", message);
}
