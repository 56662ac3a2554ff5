/* The formula of copy, for the vector loops in stream_simd.h. */
#define INPUTS 1
#define FORMULA(alpha, a, b) (a)
#include "../common/stream_simd.h"

void kernel(long n, const T *a, T *b, void *work)
{
    (void)work;
    stream_all(n, 1, a, a, b);
}
