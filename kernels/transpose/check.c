/* Checks every element of a transpose. A's values are made again, so that B is read along its rows
 * and A not at all. Nothing is rounded, so the inputs that are timed serve as the exact ones. */
#include "../common/check.h"

enum { EXACT_ROUNDS = 0 };

static inline number element(unsigned start, long i, long j, long n)
{
    return full_width(mix(start + (unsigned)i * (unsigned)n + (unsigned)j), 0);
}

void prepare(long m, long n, T *a, long lda, T *b, long ldb, int round, unsigned long seed)
{
    unsigned start = stream(seed, round, 0, 0);
#pragma omp parallel for schedule(static) if (m * n > PARALLEL_FROM)
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++)
            a[i * lda + j] = TO_T(element(start, i, j, n));
    fill_padding((struct matrix){b, n, m, ldb});
}

int check(long m, long n, const T *a, long lda, const T *b, long ldb, int round, unsigned long seed,
          char *message)
{
    unsigned start = stream(seed, round, 0, 0);
    long wrong = 0;
#pragma omp parallel for schedule(static) reduction(+ : wrong) if (m * n > PARALLEL_FROM)
    for (long j = 0; j < n; j++)
        for (long i = 0; i < m; i++)
            wrong += number_of(b[j * ldb + i]) != element(start, i, j, n);
    for (long at = 0; wrong && at < m * n; at++) {
        long j = at / m, i = at % m;
        if (b[j * ldb + i] != a[i * lda + j]) {
            snprintf(message, MESSAGE_BYTES,
                     "b[%ld][%ld] is %s, not %s; %ld of %ld elements differ", j, i,
                     show(b[j * ldb + i]).text, show(a[i * lda + j]).text, wrong, m * n);
            break;
        }
    }
    return !wrong && padding_holds((struct matrix){(T *)b, n, m, ldb}, "b", message);
}
