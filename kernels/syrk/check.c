/* Checks syrk's result exactly. It completes a copy of the triangle to a whole product, and gives
 * that the test in product_check.h. The other triangle must not change.
 *
 * Both operands are A, so in the exact rounds it is +-1, but for one element of each row. That one
 * has 12 bits, or 25 in double precision, and is small enough for its square to be exact. */
#include "triangle.h"

#define OUTPUT_IS_VECTOR 0
#include "../common/product_check.h"

static inline int is_outside(long i, long j)
{
    return UPPER ? j < i : j > i;
}

void prepare(long n, long k, T alpha, T *a, long lda, T beta, T *c, long ldc, int round,
             unsigned long seed)
{
    struct product x = {n, n, k, alpha, a, lda, a, lda, beta, c, ldc, round, seed};
    fill_matrix(&x, stored(a, n, k, lda, TRANS_A), round && !IS_INTEGER ? UNITS : REALS, 0);
    if (round && !IS_INTEGER && k > MAX_TERMS)
        shorten_sums(&x, a);
    for (long i = 0; round && !IS_INTEGER && i < n; i++) {
        unsigned random = stream(seed, round, 1, i);
        a[a_offset(i, random % k, lda)] =
            TO_T((real)((REAL_BITS == 24 ? 1 << 11 : 1 << 24) + (mix(random) % 128 | 1)));
    }
    if (number_of(beta) != 0)
        fill_matrix(&x, stored(c, n, n, ldc, 0), round ? WIDE : REALS, 2);
    fill_padding(stored(c, n, n, ldc, 0));
    for (long i = 0; i < n; i++)
        for (long j = UPPER ? 0 : i + 1; j < (UPPER ? i : n); j++)
            c[i * ldc + j] = padding();
}

int check(long n, long k, T alpha, const T *a, long lda, T beta, const T *c, long ldc, int round,
          unsigned long seed, char *message)
{
    enum { BLOCK = 32 };
    T *whole = allocate((unsigned long)(n * n) * sizeof(T));
    struct product x = {n, n, k, alpha, a, lda, a, lda, beta, whole, n, round, seed};
    long stray = -1;
#pragma omp parallel for reduction(max : stray) if (n * n > PARALLEL_FROM)
    for (long top = 0; top < n; top += BLOCK) {
        for (long j = 0; j < n; j++) {
            for (long i = top; i < min_long(top + BLOCK, n); i++) {
                whole[i * n + j] = c[i * ldc + j];
                if (!is_outside(i, j))
                    continue;
                stray = number_of(c[i * ldc + j]) == number_of(padding()) || stray > i * n + j
                            ? stray
                            : i * n + j;
                whole[i * n + j] = TO_T(
                    number_of(c[j * ldc + i]) +
                    times(number_of(beta), starting_value(&x, i, j) - starting_value(&x, j, i)));
            }
        }
    }
    if (stray >= 0)
        snprintf(message, MESSAGE_BYTES, "it wrote to c[%ld][%ld], outside the triangle", stray / n,
                 stray % n);
    int is_right = stray < 0 && padding_holds(stored(c, n, n, ldc, 0), "c", message) &&
                   check_product(&x, message);
    free(whole);
    return is_right;
}
