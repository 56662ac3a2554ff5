/* The formula of scale, for the vector loops in stream_simd.h. */
#define INPUTS 1
#define FORMULA(alpha, a, b) ((alpha) * (a))
#include "../common/stream_simd.h"

void kernel(long n, T alpha, const T *a, T *b, void *work)
{
    (void)work;
    stream_all(n, alpha, a, a, b);
}
