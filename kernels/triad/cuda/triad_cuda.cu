/* The formula of triad, for the loops in stream.cuh. */
#include "../../common/stream.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    triad(long n, T alpha, const T *__restrict__ a, const T *__restrict__ b, T *__restrict__ c)
{
    stream_elements(
        n, c, [=](T x, T y) { return multiply_add(alpha, y, x); }, a, b);
}
