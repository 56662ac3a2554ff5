/* As fast as an SM can multiply and add: a thread's CHAINS values stay in registers and do not
 * depend on each other, and the loop is unrolled until its counter and branch cost next to nothing.
 */
#include "../../common/numbers.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    run_chains(long n, long steps, T alpha, const T *__restrict__ x, T *__restrict__ y)
{
    const long first = (long)blockIdx.x * BLOCK * CHAINS + threadIdx.x;
    if (first >= n)
        return;
    T chains[CHAINS];
#pragma unroll
    for (int c = 0; c < CHAINS; c++)
        chains[c] = first + c * BLOCK < n ? x[first + c * BLOCK] : 0;
#pragma unroll 32
    for (int step = 0; step < (int)steps; step++) {
#pragma unroll
        for (int c = 0; c < CHAINS; c++)
            chains[c] = multiply_add(alpha, chains[c], 1);
    }
#pragma unroll
    for (int c = 0; c < CHAINS; c++)
        if (first + c * BLOCK < n)
            y[first + c * BLOCK] = chains[c];
}
