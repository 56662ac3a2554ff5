/* The formula of triad, for the vector loops in stream_simd.h. */
#define INPUTS 2
#define FORMULA(alpha, a, b) ((a) + (alpha) * (b))
#include "../common/stream_simd.h"

void kernel(long n, T alpha, const T *a, const T *b, T *c, void *work)
{
    (void)work;
    stream_all(n, alpha, a, b, c);
}
