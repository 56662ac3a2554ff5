/* Copies a tile of A or B to shared memory an element at a time, for the simple CUDA gemms.
 *
 * Needs the macros of operands.cuh.
 * Provides stage. Every thread of the block must call it, and then wait at a barrier. */
#pragma once

#include "operands.cuh"

/* tile[p][x] becomes the element (x0 + x, p0 + p). Neighbouring threads read neighbouring
 * addresses, and the spare column spreads their writes over the banks when that is down a column.
 */
template <int BLOCK_THREADS, int DEPTH, int PADDED_WIDTH, class Operand>
__device__ void stage(T (&tile)[DEPTH][PADDED_WIDTH], Operand from, long x0, long p0)
{
    constexpr int WIDTH = PADDED_WIDTH - 1;
    for (unsigned e = threadIdx.x; e < DEPTH * WIDTH; e += BLOCK_THREADS) {
        unsigned x = Operand::ALONG_K ? e / DEPTH : e % WIDTH;
        unsigned p = Operand::ALONG_K ? e % DEPTH : e / WIDTH;
        tile[p][x] = from.at(x0 + x, p0 + p);
    }
}
