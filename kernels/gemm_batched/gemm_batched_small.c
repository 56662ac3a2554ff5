/* gemm_batched built for the shape of one matrix: gemm_small's product, inlined in the loop over
 * the batch. A batch is seldom in L1, so the matrices of a later product are fetched meanwhile. The
 * tiniest products leave most of a vector idle, so with GROUP_MATRICES several of them share one.
 */
#include "../gemm/small_product.h"
#include "batch.h"

enum {
    A_SIZE = SHAPE_M * SHAPE_K,
    B_SIZE = SHAPE_K * SHAPE_N,
    C_SIZE = SHAPE_M * SHAPE_N,
    LARGER_SIZE = A_SIZE > B_SIZE ? A_SIZE : B_SIZE,
    /* A group's Cs fit in one vector, and its As and its Bs in two each. */
    GROUPED = WIDTH / C_SIZE < 2 * WIDTH / LARGER_SIZE ? WIDTH / C_SIZE : 2 * WIDTH / LARGER_SIZE,
};

static INLINED void prefetch_matrices(const struct product *x, int count)
{
    if (!PREFETCH)
        return;
    enum { MOST_LINES = 64 };
    long ahead = ceil_div(PREFETCH, (A_SIZE + B_SIZE) * DTYPE_BYTES / 2) * DTYPE_BYTES;
    prefetch_ahead(x->a, (int)min_long(count * A_SIZE, MOST_LINES * LINE), ahead * A_SIZE);
    prefetch_ahead(x->b, (int)min_long(count * B_SIZE, MOST_LINES * LINE), ahead * B_SIZE);
    prefetch_ahead(x->c, (int)min_long(count * C_SIZE, MOST_LINES * LINE), ahead * C_SIZE);
}

#if GROUP_MATRICES
/* Lane i takes element offsets[i] of the `size` at `from`. */
static INLINED vector pick_of(const T *from, int size, int_vector offsets)
{
    vector low = load_part(from, size), high = low;
    if (size > WIDTH)
        high = load_part(from + WIDTH, size - WIDTH);
    return shuffle(low, high, offsets);
}

/* Each lane is one element of one of the group's Cs, and takes its factors by shuffles. */
static INLINED void multiply_group(const struct product *x)
{
    int_vector matrix = lane_numbers() / C_SIZE % GROUPED, row = lane_numbers() % C_SIZE / SHAPE_N,
               column = lane_numbers() % SHAPE_N;
    vector sums[1][NV];
    UNROLLED
    for (int p = 0; p < SHAPE_K; p++) {
        vector term = pick_of(x->a, GROUPED * A_SIZE,
                              matrix * A_SIZE + (TRANS_A ? p * LDA + row : row * LDA + p)) *
                      pick_of(x->b, GROUPED * B_SIZE,
                              matrix * B_SIZE + (TRANS_B ? column * LDB + p : p * LDB + column));
        if (p > 0)
            term += sums[0][0];
        sums[0][0] = term;
    }
    store_tile(sums, x, 1, GROUPED * C_SIZE, 1, GROUPED * C_SIZE);
}
#endif

SEPARATE static void multiply_strided(struct batch share)
{
    for (const struct product *x = &share.first; share.count > 0; next_product(&share))
        multiply_small(x->alpha, x->a, x->lda, x->b, x->ldb, x->beta, x->c, x->ldc);
}

static void multiply_share(struct batch share)
{
    const struct product *x = &share.first;
    if (x->lda != LDA || x->ldb != LDB || x->ldc != LDC) {
        multiply_strided(share);
        return;
    }
#if GROUP_MATRICES
    if (share.stride_a == A_SIZE && share.stride_b == B_SIZE && share.stride_c == C_SIZE) {
        for (; share.count >= GROUPED; share = batch_from(share, GROUPED, share.count - GROUPED)) {
            prefetch_matrices(x, GROUPED);
            multiply_group(x);
        }
    }
#endif
    ROLLED
    for (; share.count > 0; next_product(&share)) {
        prefetch_matrices(x, 1);
#if STACK
        multiply_stacked(share.first);
#else
        multiply_small(x->alpha, x->a, LDA, x->b, LDB, x->beta, x->c, LDC);
#endif
    }
}

void kernel(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
            const T *b, long ldb, long stride_b, T beta, T *c, long ldc, long stride_c, void *work)
{
    (void)work;
    multiply_batch((struct batch){
        {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc}, batch, stride_a, stride_b, stride_c});
}
