/* A parallel loop over the kernel that libxsmm generates for the shape. */
#include "../gemm/xsmm.h"
#include "batch.h"

static xsmm_function *generated;

static void multiply_share(struct batch share)
{
    for (; share.count > 0; next_product(&share))
        xsmm_multiply(generated, &share.first);
}

void kernel(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
            const T *b, long ldb, long stride_b, T beta, T *c, long ldc, long stride_c, void *work)
{
    (void)work;
    generated = xsmm_generate(&(struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc});
    multiply_batch((struct batch){
        {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc}, batch, stride_a, stride_b, stride_c});
}
