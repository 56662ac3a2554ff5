/* gemm_batched in one build for every shape: gemm_span_small's product, in a loop. */
#include "../gemm/any_product.h"
#include "batch.h"

static void multiply_share(struct batch share)
{
    for (; share.count > 0; next_product(&share))
        multiply_any(&share.first);
}

void kernel(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
            const T *b, long ldb, long stride_b, T beta, T *c, long ldc, long stride_c, void *work)
{
    (void)work;
    multiply_batch((struct batch){
        {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc}, batch, stride_a, stride_b, stride_c});
}
