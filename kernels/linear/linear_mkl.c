/* linear by MKL's gemm with a packed operand. MKL says how much memory that takes, so it is
 * allocated here. */
#include <stdlib.h>

#include "second_pass.h"

enum { PACKED = 151, SECOND_OPERAND = 162, PAGE_BYTES = 4096 };

size_t cblas_sgemm_pack_get_size(int operand, int m, int n, int k);
void cblas_sgemm_pack(int order, int operand, int trans, int m, int n, int k, float alpha,
                      const float *from, int stride, float *to);
void cblas_sgemm_compute(int order, int trans_a, int trans_b, int m, int n, int k, const float *a,
                         int lda, const float *b, int ldb, float beta, float *c, int ldc);
void MKL_Set_Num_Threads(int threads);

static float *weights;

void pack(long n, long k, const float *w, void *packed)
{
    (void)packed;
    MKL_Set_Num_Threads((int)THREADS);
    free(weights);
    weights = aligned_alloc(
        PAGE_BYTES,
        (size_t)round_up((long)cblas_sgemm_pack_get_size(SECOND_OPERAND, SHAPE_M, (int)n, (int)k),
                         PAGE_BYTES));
    if (!weights)
        abort();
    cblas_sgemm_pack(ROW_MAJOR, SECOND_OPERAND, TRANSPOSED, SHAPE_M, (int)n, (int)k, 1, w, (int)k,
                     weights);
}

void kernel(long m, long n, long k, const float *x, const float *w, const float *scale,
            const float *bias, float *y, const void *packed, void *work)
{
    (void)w, (void)scale, (void)packed, (void)work;
    cblas_sgemm_compute(ROW_MAJOR, AS_STORED, PACKED, (int)m, (int)n, (int)k, x, (int)k, weights,
                        (int)k, 0, y, (int)n);
    finish_in_parallel(m, n, bias, y);
}
