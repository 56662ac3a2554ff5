/* Checks gemm's result exactly, by the test in product_check.h. */
#include "fp8.h"

#define OUTPUT_IS_VECTOR 0
#include "../common/product_check.h"

#if DTYPE_FP8
/* Returns a copy in bf16, which the caller frees. */
static T *widened(const factor *x, struct matrix shape)
{
    T *wide = allocate((size_t)(shape.rows * shape.stride) * sizeof(T));
#pragma omp parallel for if (shape.rows * shape.columns > PARALLEL_FROM)
    for (long i = 0; i < shape.rows; i++)
        for (long j = 0; j < shape.columns; j++)
            wide[i * shape.stride + j] = WIDEN(x[i * shape.stride + j]);
    return wide;
}

static void narrow(factor *x, struct matrix wide)
{
#pragma omp parallel for if (wide.rows * wide.columns > PARALLEL_FROM)
    for (long i = 0; i < wide.rows; i++)
        for (long j = 0; j < wide.columns; j++)
            x[i * wide.stride + j] = hone_to_fp8(FROM_T(wide.values[i * wide.stride + j]));
}
#endif

void prepare(long m, long n, long k, T alpha, factor *a, long lda, factor *b, long ldb, T beta,
             T *c, long ldc, int round, unsigned long seed)
{
#if DTYPE_FP8
    T *wide_a = widened(a, stored(0, m, k, lda, TRANS_A));
    T *wide_b = widened(b, stored(0, k, n, ldb, TRANS_B));
    prepare_product(
        &(struct product){m, n, k, alpha, wide_a, lda, wide_b, ldb, beta, c, ldc, round, seed});
    narrow(a, stored(wide_a, m, k, lda, TRANS_A));
    narrow(b, stored(wide_b, k, n, ldb, TRANS_B));
    free(wide_a);
    free(wide_b);
#else
    prepare_product(&(struct product){m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, round, seed});
#endif
}

int check(long m, long n, long k, T alpha, const factor *a, long lda, const factor *b, long ldb,
          T beta, const T *c, long ldc, int round, unsigned long seed, char *message)
{
#if DTYPE_FP8
    T *wide_a = widened(a, stored(0, m, k, lda, TRANS_A));
    T *wide_b = widened(b, stored(0, k, n, ldb, TRANS_B));
    struct product x = {m, n, k, alpha, wide_a, lda, wide_b, ldb, beta, c, ldc, round, seed};
    int is_right = check_product(&x, message);
    free(wide_a);
    free(wide_b);
    return is_right;
#else
    struct product x = {m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, round, seed};
    return check_product(&x, message);
#endif
}

#if DTYPE_FP8
#pragma pop_macro("T")
#endif
