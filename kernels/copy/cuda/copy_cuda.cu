/* The formula of copy, for the loops in stream.cuh. */
#include "../../common/stream.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    copy(long n, const T *__restrict__ a, T *__restrict__ b)
{
    stream_elements(
        n, b, [](T x) { return x; }, a);
}
