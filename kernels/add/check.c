/* Checks that every output of add has its one right value. */
#include "../common/stream_check.h"

void prepare(long n, T *a, T *b, T *c, int round, unsigned long seed)
{
    (void)c;
    fill_vector(n, a, stream(seed, round, 0, 0), 0);
    fill_vector(n, b, stream(seed, round, 1, 0), 0);
}

int check(long n, const T *a, const T *b, const T *c, int round, unsigned long seed, char *message)
{
    (void)round, (void)seed;
    return is_combination(n, 1, a, 1, b, c, "c", message);
}
