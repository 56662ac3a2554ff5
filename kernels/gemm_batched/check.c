/* Checks each product of a batch exactly, by the test in product_check.h. Of the timed round, whose
 * sums are rounded, it samples the first matrix, the last, and a few others. */
#define OUTPUT_IS_VECTOR 0
#include "../common/product_check.h"

enum { SAMPLED_MATRICES = 6 };

/* Each matrix has its own values. */
#define PRODUCT(index)                                                                             \
    (struct product)                                                                               \
    {                                                                                              \
        m, n, k, alpha, a + (index)*stride_a, lda, b + (index)*stride_b, ldb, beta,                \
            c + (index)*stride_c, ldc, round, seed + (unsigned long)(index)                        \
    }

/* The rows between a matrix's last and the next matrix, as a matrix that is all padding. */
static struct matrix gap_after(const struct product *x, long stride_c)
{
    return (struct matrix){(T *)x->c + x->m * x->ldc, stride_c / x->ldc - x->m, 0, x->ldc};
}

void prepare(long batch, long m, long n, long k, T alpha, T *a, long lda, long stride_a, T *b,
             long ldb, long stride_b, T beta, T *c, long ldc, long stride_c, int round,
             unsigned long seed)
{
#pragma omp parallel for if (batch > 1 && batch * (m + n) * k > PARALLEL_FROM)
    for (long index = 0; index < batch; index++) {
        struct product x = PRODUCT(index);
        prepare_product(&x);
        fill_padding(gap_after(&x, stride_c));
    }
}

int check(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
          const T *b, long ldb, long stride_b, T beta, const T *c, long ldc, long stride_c,
          int round, unsigned long seed, char *message)
{
    long wrong = batch;
#pragma omp parallel if (batch > 1 && batch * (m + n) * k > PARALLEL_FROM)
    {
        struct pieces *pieces = allocate(sizeof *pieces);
        char why[MESSAGE_BYTES] = "";
#pragma omp for
        for (long index = 0; index < batch; index++) {
            struct product x = PRODUCT(index);
            int is_sampled = index == 0 || index == batch - 1 ||
                             stream(seed, 0, 3, index) % batch < SAMPLED_MATRICES;
            if (*why || (padding_holds(stored(x.c, m, n, ldc, 0), "c", why) &&
                         padding_holds(gap_after(&x, stride_c), "the gap after c", why) &&
                         (round || IS_INTEGER ? product_is_exact(&x, pieces, why)
                                              : !is_sampled || check_product(&x, why))))
                continue;
#pragma omp critical
            if (index < wrong)
                snprintf(message, MESSAGE_BYTES, "in matrix %ld, %.200s", wrong = index, why);
        }
        free(pieces);
    }
    return wrong == batch;
}
