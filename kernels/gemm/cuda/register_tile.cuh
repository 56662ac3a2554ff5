/* The part of C that one thread sums in its registers.
 *
 * Needs the macros of operands.cuh, and:
 *   THREAD_M, THREAD_N  The rows and columns of a thread's sums.
 * Provides register_tile. For each term of k, `load` reads its factors from shared memory and
 * `add` adds their outer product. `store` writes the sums at the end. */
#pragma once

#include "operands.cuh"

/* ROWS x COLUMNS threads share a patch of C. Each takes runs of up to RUN elements in turn with its
 * neighbours, so that together they read a stretch of shared memory with no bank used twice. */
template <int ROWS, int COLUMNS, int RUN> struct register_tile {
    static constexpr int RUN_M = constexpr_min(RUN, THREAD_M), RUNS_M = THREAD_M / RUN_M;
    static constexpr int RUN_N = constexpr_min(RUN, THREAD_N), RUNS_N = THREAD_N / RUN_N;

    /* A column of A and a row of B. */
    struct factors {
        run<T, RUN_M> a[RUNS_M];
        run<T, RUN_N> b[RUNS_N];
    };

    unsigned first_i, first_j; /* The thread's first row and column in the block's tile. */
    run<T, RUN_N> sums[THREAD_M][RUNS_N];

    __device__ register_tile(unsigned patch_i, unsigned patch_j, unsigned row, unsigned column)
        : first_i(patch_i + row * RUN_M), first_j(patch_j + column * RUN_N), sums()
    {
    }

    /* Loads the factors of one term of k, from that row of each shared tile. */
    __device__ __forceinline__ factors load(const T *a_row, const T *b_row) const
    {
        factors loaded;
#pragma unroll
        for (int r = 0; r < RUNS_M; r++)
            loaded.a[r] = *(const run<T, RUN_M> *)(a_row + first_i + r * ROWS * RUN_M);
#pragma unroll
        for (int r = 0; r < RUNS_N; r++)
            loaded.b[r] = *(const run<T, RUN_N> *)(b_row + first_j + r * COLUMNS * RUN_N);
        return loaded;
    }

    /* Rows are swept back and forth, so each multiply-add shares a factor with the one before and
     * takes it from the operand cache. */
    __device__ __forceinline__ void add(const factors &x)
    {
#pragma unroll
        for (int i = 0; i < THREAD_M; i++) {
#pragma unroll
            for (int step = 0; step < THREAD_N; step++) {
                int j = i % 2 ? THREAD_N - 1 - step : step;
                T &sum = sums[i][j / RUN_N].at[j % RUN_N];
                sum = multiply_add(x.a[i / RUN_M].at[i % RUN_M], x.b[j / RUN_N].at[j % RUN_N], sum);
            }
        }
    }

    __device__ __forceinline__ void store(const output<T> &to, corner tile) const
    {
#pragma unroll
        for (int i = 0; i < THREAD_M; i++) {
#pragma unroll
            for (int r = 0; r < RUNS_N; r++)
                to.store(tile.i + first_i + i / RUN_M * ROWS * RUN_M + i % RUN_M,
                         tile.j + first_j + r * COLUMNS * RUN_N, sums[i][r]);
        }
    }
};
