/* The formula of add, for the loops in stream.cuh. */
#include "../../common/stream.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    add(long n, const T *__restrict__ a, const T *__restrict__ b, T *__restrict__ c)
{
    stream_elements(
        n, c, [](T x, T y) { return plus(x, y); }, a, b);
}
