/* The formula of scale, for the loops in stream.cuh. */
#include "../../common/stream.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    scale(long n, T alpha, const T *__restrict__ a, T *__restrict__ b)
{
    stream_elements(
        n, b, [=](T x) { return times(alpha, x); }, a);
}
