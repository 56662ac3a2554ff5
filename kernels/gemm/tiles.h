/* Plain loops over one square tile, for the baselines gemm_tiled, gemm_openmp and gemm_vector.c.
 * The fast gemms do not use it.
 *
 * Needs the macros of operands.h, and TILE, the side of a tile.
 * Provides add_product and multiply_tile. */
#pragma once

#include "product.h"

/* C += alpha A B. The inner loop runs along rows, so the compiler can vectorise it. */
static inline void add_product(struct product x)
{
    for (long i = 0; i < x.m; i++) {
        T *restrict row = x.c + i * x.ldc;
        for (long p = 0; p < x.k; p++) {
            number factor = times(x.alpha, x.a[a_offset(i, p, x.lda)]);
            for (long j = 0; j < x.n; j++)
                row[j] = TO_T(row[j] + times(factor, x.b[b_offset(p, j, x.ldb)]));
        }
    }
}

/* Computes the tile of C at [i][j], with `add` for each pair of tiles of A and B. */
static inline void multiply_tile(struct product x, long i, long j, void add(struct product))
{
    struct product tile = part_of(x, i, j, 0, TILE, TILE, TILE);
    for (T *row = tile.c; tile.m > 0; tile.m--, row += x.ldc)
        for (long column = 0; column < tile.n; column++)
            row[column] = TO_T(scaled(x.beta, &row[column]));
    if (alpha_is_zero(x.alpha))
        return;
    for (long p = 0; p < x.k; p += TILE)
        add(part_of(x, i, j, p, TILE, TILE, TILE));
}
