/* A parallel loop over the gemm of OpenBLAS, which starts no threads of its own inside a parallel
 * region. */
#include "../common/blas.h"
#include "batch.h"

static void multiply_share(struct batch share)
{
    for (const struct product *x = &share.first; share.count > 0; next_product(&share))
        CBLAS(gemm)
    (ROW_MAJOR, TRANS_A ? TRANSPOSED : AS_STORED, TRANS_B ? TRANSPOSED : AS_STORED, (int)x->m,
     (int)x->n, (int)x->k, SCALAR(x->alpha), x->a, (int)x->lda, x->b, (int)x->ldb, SCALAR(x->beta),
     x->c, (int)x->ldc);
}

void kernel(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
            const T *b, long ldb, long stride_b, T beta, T *c, long ldc, long stride_c, void *work)
{
    (void)work;
    set_library_threads();
    multiply_batch((struct batch){
        {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc}, batch, stride_a, stride_b, stride_c});
}
