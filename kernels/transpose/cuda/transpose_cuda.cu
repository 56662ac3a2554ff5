/* A square tile is turned in shared memory, so that both A and B are touched only along their rows,
 * in vectors. The spare column spreads a column of the tile over the banks. */
#include "../../common/vectors.cuh"

constexpr int LANES = TILE / WIDTH, ROWS = BLOCK / LANES, ITEMS = TILE / ROWS;

typedef T padded_tile[TILE][TILE + 1];

/* The two functions below take the tile's corner, and the rows and columns from there to the
 * edges of their matrix. */
template <bool ALIGNED>
__device__ __forceinline__ void read_tile(padded_tile &tile, const T *a, long lda, long rows,
                                          long columns)
{
    const unsigned first = threadIdx.x / LANES, j = threadIdx.x % LANES * WIDTH;
    vector loaded[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const unsigned i = first + item * ROWS;
        loaded[item] = load_vector<ALIGNED>(a + i * lda, j, i < rows ? columns : 0);
    }
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
#pragma unroll
        for (int e = 0; e < WIDTH; e++)
            tile[first + item * ROWS][j + e] = loaded[item].at[e];
    }
}

template <bool ALIGNED>
__device__ __forceinline__ void write_turned(const padded_tile &tile, T *b, long ldb, long rows,
                                             long columns)
{
    const unsigned first = threadIdx.x / LANES, j = threadIdx.x % LANES * WIDTH;
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const unsigned i = first + item * ROWS;
        vector turned;
#pragma unroll
        for (int e = 0; e < WIDTH; e++)
            turned.at[e] = tile[j + e][i];
        store_vector<ALIGNED>(b + i * ldb, j, i < rows ? columns : 0, turned);
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    transpose(long m, long n, const T *__restrict__ a, long lda, T *__restrict__ b, long ldb)
{
    __shared__ padded_tile tile;
    const corner at = tile_corner(n, TILE, TILE);
    if (has_runs<WIDTH>(a, lda, n))
        read_tile<true>(tile, a + at.i * lda + at.j, lda, m - at.i, n - at.j);
    else
        read_tile<false>(tile, a + at.i * lda + at.j, lda, m - at.i, n - at.j);
    __syncthreads();
    if (has_runs<WIDTH>(b, ldb, m))
        write_turned<true>(tile, b + at.j * ldb + at.i, ldb, n - at.j, m - at.i);
    else
        write_turned<false>(tile, b + at.j * ldb + at.i, ldb, n - at.j, m - at.i);
}
