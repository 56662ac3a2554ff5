/* out[i] = formula(inputs[i]...), for copy, scale, add and triad. Memory sets their speed, and to
 * keep it busy an SM needs some tens of KiB of loads under way: so a thread loads its whole share
 * of a tile, in wide accesses, before it stores any. */
#pragma once

#include "numbers.cuh"
#include "sweep.cuh"

template <int COUNT, class Formula, class... Shares>
__device__ __forceinline__ share<COUNT> apply(Formula formula, Shares... inputs)
{
    share<COUNT> results;
#pragma unroll
    for (int e = 0; e < SHARE; e++)
        results[e] = formula(inputs[e]...);
    return results;
}

template <int COUNT, class Formula, class... Inputs>
__device__ __forceinline__ void stream_tiles(long n, T *out, Formula formula, Inputs... inputs)
{
    for_tiles(n, [=](long first) {
        apply<COUNT>(formula, share<COUNT>::load(inputs + first)...).store(out + first);
    });
}

template <class Formula, class... Inputs>
__device__ __forceinline__ void stream_elements(long n, T *out, Formula formula, Inputs... inputs)
{
    if ((starts_aligned(out) && ... && starts_aligned(inputs)))
        stream_tiles<WIDTH>(n, out, formula, inputs...);
    else
        stream_tiles<1>(n, out, formula, inputs...);
    for_rest(n, [=](long i) { out[i] = formula(inputs[i]...); });
}
