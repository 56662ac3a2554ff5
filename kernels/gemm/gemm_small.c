/* gemm for one shape that fits in L1, or in L2 with a short k. A tile then takes nanoseconds, and
 * every instruction that is not a multiply-add shows. There are no threads and no cache blocks, and
 * every loop count is a constant. So is every address, if the rows have no gaps between them. */
#define PACK_A 0
#define PACK_B (TRANS_B || FOLD > 1)
#define PREFETCH_A 0
#define PREFETCH_B 0
#define PREFETCH_BLOCK 0
#define PREFETCH_ROWS 0
#define PREFETCH_C 0
#include "packing.h"
#if STACK
#include "stacked_rows.h"
#endif

/* GCC must neither inline such a function nor drop its unused parameters. */
#ifdef __clang__
#define AS_DECLARED SEPARATE
#else
#define AS_DECLARED __attribute__((noipa))
#endif

enum { LAST_ROWS = SHAPE_M % MR, LAST_COLUMNS = SHAPE_N % NR };

static INLINED void multiply_rows(struct product strip, int rows)
{
    ROLLED
    for (int j = 0; j < SHAPE_N / NR; j++) {
        multiply_tile(&strip, 0, rows, NR, rows, NR);
        strip.b += PACK_B ? b_panel_size(SHAPE_K) : NR;
        strip.c += NR;
    }
    if (LAST_COLUMNS)
        multiply_tile(&strip, 0, rows, LAST_COLUMNS, rows, LAST_COLUMNS);
}

static INLINED void multiply(T alpha, const T *a, long lda, const T *b, long ldb, T beta, T *c,
                             long ldc)
{
    vector panels[PACK_B ? (SHAPE_N + NR - 1) / NR * NV * ((SHAPE_K + FOLD - 1) / FOLD) : 1];
    /* A complex scalar takes two vector registers, so it is moved out of them before the tiles
     * start. */
    if (PARTS == 2) {
        alpha = keep_in_gpr(alpha);
        beta = keep_in_gpr(beta);
    }
    struct product strip = {SHAPE_M, SHAPE_N, SHAPE_K, alpha, beta, a, b, c, lda, ldb, ldc};
    if (PACK_B) {
        pack_b((T *)panels, b, ldb, SHAPE_K, SHAPE_N);
        strip.b = (const T *)panels;
    }
    ROLLED
    for (int i = 0; i < SHAPE_M / MR; i++) {
        multiply_rows(strip, MR);
        strip.a += a_offset(MR, 0, lda);
        strip.c += MR * ldc;
    }
    if (LAST_ROWS)
        multiply_rows(strip, LAST_ROWS);
}

/* The path for matrices with gaps between their rows. It takes the same parameters as `kernel`,
 * so no argument changes its register on the way here, nor on the fast path. */
AS_DECLARED static void multiply_strided(long m, long n, long k, T alpha, const T *a, long lda,
                                         const T *b, long ldb, T beta, T *c, long ldc)
{
    (void)m, (void)n, (void)k;
    multiply(alpha, a, lda, b, ldb, beta, c, ldc);
}

/* Whether rows of `length` elements have gaps between them. The empty asm keeps GCC from joining
 * the three tests, which would cost registers. */
static INLINED long has_gaps(long stride, long length)
{
    __asm__ volatile("");
    return RARELY(stride != length);
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    enum { LDA = TRANS_A ? SHAPE_M : SHAPE_K, LDB = TRANS_B ? SHAPE_K : SHAPE_N, LDC = SHAPE_N };
    (void)work;
    if (alpha_is_zero(alpha)) {
        scale_output(SHAPE_M, SHAPE_N, beta, c, ldc);
        return;
    }
    if (has_gaps(lda, LDA) || has_gaps(ldb, LDB) || has_gaps(ldc, LDC)) {
        multiply_strided(m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
        return;
    }
#if STACK
    multiply_stacked((struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc});
#else
    multiply(alpha, a, LDA, b, LDB, beta, c, LDC);
#endif
}
