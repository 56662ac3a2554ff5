/* The formula of add, for the vector loops in stream_simd.h. */
#define INPUTS 2
#define FORMULA(alpha, a, b) ((a) + (b))
#include "../common/stream_simd.h"

void kernel(long n, const T *a, const T *b, T *c, void *work)
{
    (void)work;
    stream_all(n, 1, a, b, c);
}
