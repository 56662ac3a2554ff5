/* gemm for one shape that fits in L1, or in L2 with a short k. A tile then takes nanoseconds, and
 * every instruction that is not a multiply-add shows. There are no threads and no cache blocks, and
 * every loop count is a constant. So is every address, if the rows have no gaps between them. */
#include "small_product.h"

/* GCC must neither inline such a function nor drop its unused parameters. */
#ifdef __clang__
#define AS_DECLARED SEPARATE
#else
#define AS_DECLARED __attribute__((noipa))
#endif

/* The path for matrices with gaps between their rows. It takes the same parameters as `kernel`,
 * so no argument changes its register on the way here, nor on the fast path. */
AS_DECLARED static void multiply_strided(long m, long n, long k, T alpha, const T *a, long lda,
                                         const T *b, long ldb, T beta, T *c, long ldc)
{
    (void)m, (void)n, (void)k;
    multiply_small(alpha, a, lda, b, ldb, beta, c, ldc);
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
    multiply_small(alpha, a, LDA, b, LDB, beta, c, LDC);
#endif
}
