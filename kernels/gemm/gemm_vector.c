/* gemm_openmp with vectors written out, as wide as SSE's, AVX's or AVX-512's. The plain loop loads
 * and stores C for each multiply-add. Here a block of C, ROWS by VECTORS, stays in registers for a
 * whole tile of k. Nothing is packed, and a tile's edges are left to the plain loop. */
#include "../common/vectors.h"
#include "parallel_tiles.h"

enum { ROWS = 4, VECTORS = 2, COLUMNS = VECTORS * WIDTH };

static inline vector load_b(const T *b, long p, long j, long ldb)
{
    if (!TRANS_B)
        return load(b + b_offset(p, j, ldb));
    vector gathered = {0};
    for (int lane = 0; lane < WIDTH; lane++)
        gathered[lane] = b[b_offset(p, j + lane, ldb)];
    return gathered;
}

static inline void add_block(struct product x)
{
    vector sums[ROWS][VECTORS] = {0};
    for (long p = 0; p < x.k; p++)
        for (long v = 0; v < VECTORS; v++) {
            vector b = load_b(x.b, p, v * WIDTH, x.ldb);
            for (long i = 0; i < ROWS; i++)
                sums[i][v] += number_of(x.a[a_offset(i, p, x.lda)]) * b;
        }
    for (long i = 0; i < ROWS; i++)
        for (long v = 0; v < VECTORS; v++) {
            T *c = x.c + i * x.ldc + v * WIDTH;
            store(c, load(c) + number_of(x.alpha) * sums[i][v]);
        }
}

static void add_blocks(struct product tile)
{
    for (long i = 0; i < tile.m; i += ROWS)
        for (long j = 0; j < tile.n; j += COLUMNS) {
            struct product block = part_of(tile, i, j, 0, ROWS, COLUMNS, TILE);
            if (block.m == ROWS && block.n == COLUMNS)
                add_block(block);
            else
                add_product(block);
        }
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    struct product whole = {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc};
    multiply_tiles_in_parallel(whole, add_blocks);
}
