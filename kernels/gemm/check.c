/* Checks gemm exactly, in time proportional to the size of the matrices.
 *
 * An error bound cannot do this: one that every honest order of summation meets also passes TF32,
 * and a dropped term once k is large. So rounds 1 and 2 use integers whose sums are exact in any
 * order. One operand is +-1, and the other has odd values too wide for a narrower format; the two
 * rounds swap their roles. Freivalds' test, C r = alpha A (B r) + beta C0 r for a random r, then
 * finds any wrong element. f16 and bf16 hold no wide sums, so there both operands are +-1, and A is
 * sparse enough for every output to stay within +-256.
 *
 * Round 0 has the random reals that are timed. A few hundred of its outputs are compared with sums
 * in higher precision. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "operands.h"

enum { EXACT_ROUNDS = 2 };

/* WIDE_BITS is the width of the wide values, and SUM_BITS the significand of the sums. */
#if DTYPE_BYTES == 8
typedef long double precise;
enum { WIDE_BITS = 30, SUM_BITS = 53 };
#elif DTYPE_F32
typedef double precise;
enum { WIDE_BITS = 12, SUM_BITS = 24 }; /* TF32 and f16 have 11 */
#else
typedef double precise;
enum { WIDE_BITS = DTYPE_BYTES == 4 ? 11 : 1, SUM_BITS = 24 };
#endif

/* The error that a dtype allows beyond that of its sums: in each term, and in the stored result. */
#if DTYPE_TF32
static const double term_error = 0x1p-9, result_error = 0, least_step = 0; /* both factors cut */
#elif DTYPE_F16
static const double term_error = 0, result_error = 0x1p-10, least_step = 0x1p-24;
#elif DTYPE_BF16
static const double term_error = 0, result_error = 0x1p-7, least_step = 0;
#else
static const double term_error = 0, result_error = 0, least_step = 0;
#endif

enum {
    /* Random signs keep a sum of this many wide terms 7 standard deviations below 2^24, also when
     * alpha doubles it. In a longer sum the other terms are made 0. */
    MAX_TERMS = 1 << 17,
    ALWAYS_KEPT = 1 << 10, /* terms at each end, which is where tails go wrong */
    /* For f16 and bf16: 256 terms of +-1 in all, which stay 7 standard deviations below 128. */
    SPARSE_TERMS = 192,
    SPARSE_ENDS = 32,
    SAMPLED_OUTPUTS = 256,
    PARALLEL_FROM = 1 << 16, /* elements */
    MESSAGE_BYTES = 256,
};

enum fill { REALS, WIDE, UNITS };

/* The stored form of an operand. */
struct matrix {
    T *values;
    long rows, columns, stride;
};

static const real padding = (real)0.5;

static inline unsigned mix(unsigned bits)
{
    bits = (bits ^ bits >> 16) * 0x7feb352dU;
    bits = (bits ^ bits >> 15) * 0x846ca68bU;
    return bits ^ bits >> 16;
}

static inline unsigned stream(unsigned long seed, int round, int operand, long row)
{
    unsigned start = mix((unsigned)(seed ^ seed >> 32)) + (unsigned)(4 * round + operand);
    return mix(mix(start) + (unsigned)row);
}

/* A function of its position alone, so that it can be made again without being kept. */
static inline real element(enum fill fill, unsigned row_stream, long column)
{
    int bits = (int)mix(row_stream + (unsigned)column);
    int wide = (bits & ((1 << WIDE_BITS) - 1)) | 1 << (WIDE_BITS - 1) | 1;
    int size = fill == WIDE ? wide : 1;
    return (real)(fill == REALS ? bits
                  : bits < 0    ? -size
                                : size) *
           (fill == REALS ? (real)0x1p-31 : 1);
}

__attribute__((noinline)) static void fill_matrix(struct matrix x, enum fill fill,
                                                  unsigned long seed, int round, int operand)
{
#pragma omp parallel for if (x.rows * x.columns > PARALLEL_FROM)
    for (long row = 0; row < x.rows; row++) {
        unsigned row_stream = stream(seed, round, operand, row);
        for (long column = 0; column < x.columns; column++)
            x.values[row * x.stride + column] = TO_T(element(fill, row_stream, column));
    }
}

static struct matrix stored(const T *values, long rows, long columns, long stride, int transposed)
{
    return (struct matrix){(T *)values, transposed ? columns : rows, transposed ? rows : columns,
                           stride};
}

/* Each row keeps other terms than the next, so that a few rows together have them all. */
static void thin_out(T *a, long m, long k, long lda, int round)
{
    long period = (k - 2 * SPARSE_ENDS + SPARSE_TERMS - 1) / SPARSE_TERMS;
    struct matrix x = stored(a, m, k, lda, TRANS_A);
#pragma omp parallel for if (m * k > PARALLEL_FROM)
    for (long row = 0; row < x.rows; row++) {
        long phase = (row + round * (period / 2)) % period;
        for (long column = 0; column < x.columns; column++) {
            long p = TRANS_A ? row : column;
            if (phase != 0 && p >= SPARSE_ENDS && p < k - SPARSE_ENDS)
                a[row * lda + column] = TO_T(0);
            phase = phase + 1 == period ? 0 : phase + 1;
        }
    }
}

void prepare(long m, long n, long k, T alpha, T *a, long lda, T *b, long ldb, T beta, T *c,
             long ldc, int round, unsigned long seed)
{
    (void)alpha;
    static const enum fill fills[][2] = {{REALS, REALS}, {WIDE, UNITS}, {UNITS, WIDE}};
    fill_matrix(stored(a, m, k, lda, TRANS_A), fills[round][0], seed, round, 0);
    fill_matrix(stored(b, k, n, ldb, TRANS_B), fills[round][1], seed, round, 1);
    if (FROM_T(beta) != 0)
        fill_matrix(stored(c, m, n, ldc, 0), round ? WIDE : REALS, seed, round, 2);
    for (long i = 0; ldc > n && i < m; i++)
        for (long j = n; j < ldc; j++)
            c[i * ldc + j] = TO_T(padding);
    if (DTYPE_BYTES == 2 && round && k > SPARSE_TERMS + 2 * SPARSE_ENDS)
        thin_out(a, m, k, lda, round);
    for (long p = ALWAYS_KEPT; DTYPE_BYTES > 2 && round && k > MAX_TERMS && p < k - ALWAYS_KEPT;
         p++)
        for (long i = 0; i < m; i++)
            if (mix(stream(seed, round, 3, i) + (unsigned)p) % (unsigned long)k >= MAX_TERMS)
                a[a_offset(i, p, lda)] = TO_T(0);
}

struct product {
    long m, n, k;
    real alpha, beta;
    const T *a, *b, *c;
    long lda, ldb, ldc;
    int round;
    unsigned long seed;
};

static real starting_value(const struct product *x, long i, long j)
{
    unsigned row_stream = stream(x->seed, x->round, 2, i);
    return x->beta == 0 ? 0 : FROM_T(TO_T(element(x->round ? WIDE : REALS, row_stream, j)));
}

/* Some 50 times the usual error of a plain serial sum. `size` is the sum of the terms' sizes, and
 * `peak` the largest partial sum. Tensor cores cut their sums off, so that errors add up. */
static precise error_bound(long k, precise size, precise peak, precise wanted)
{
    precise bound = size * 32 / (1L << SUM_BITS);
    if (term_error + result_error == 0)
        return bound;
    return bound + (precise)k * peak / (4L << SUM_BITS) + size * term_error +
           (wanted < 0 ? -wanted : wanted) * result_error + least_step;
}

__attribute__((noinline)) static int element_is_right(const struct product *x, long i, long j,
                                                      char *message)
{
    precise sum = 0, size = 0, peak = 0;
    for (long p = 0; p < x->k; p++) {
        precise term = (precise)x->alpha * FROM_T(x->a[a_offset(i, p, x->lda)]) *
                       FROM_T(x->b[b_offset(p, j, x->ldb)]);
        sum += term;
        size += term < 0 ? -term : term;
        peak = sum > peak ? sum : -sum > peak ? -sum : peak;
    }
    precise start = (precise)x->beta * starting_value(x, i, j), wanted = sum + start;
    size += start < 0 ? -start : start;
    real got = FROM_T(x->c[i * x->ldc + j]);
    if (fabsl(got - wanted) <= (x->round ? 0 : error_bound(x->k, size, peak, wanted)))
        return 1;
    snprintf(message, MESSAGE_BYTES, "c[%ld][%ld] is %.*g%s, not %.*g, on %s inputs", i, j,
             DTYPE_BYTES * 2 + 1, (double)got, got != got ? " (or was not written)" : "",
             DTYPE_BYTES * 2 + 1, (double)wanted, x->round ? "integer" : "real");
    return 0;
}

/* Modulo 2^64. What is not an integer, NaN included, becomes one that no right value is. */
static inline unsigned long as_integer(real value)
{
    long whole = fabs((double)value) < 0x1p62 ? (long)value : 0;
    return (real)whole == value ? (unsigned long)whole : 0x7fedcba987654321;
}

/* y = x v, or with `transposed` its transpose times v. y starts at 0. */
__attribute__((noinline)) static void multiply(struct matrix x, int transposed,
                                               const unsigned long *v, unsigned long *y)
{
    long outputs = transposed ? x.columns : x.rows, terms = transposed ? x.rows : x.columns;
    long block = transposed ? 256 : 1; /* outputs that are summed together, to read along rows */
#pragma omp parallel for if (outputs * terms > PARALLEL_FROM)
    for (long first = 0; first < outputs; first += block) {
        unsigned long sum = 0;
        for (long p = 0; !transposed && p < terms; p++)
            sum += as_integer(FROM_T(x.values[first * x.stride + p])) * v[p];
        y[first] = sum;
        for (long p = 0; transposed && p < terms; p++)
            for (long i = first; i < lesser(first + block, outputs); i++)
                y[i] += as_integer(FROM_T(x.values[p * x.stride + i])) * v[p];
    }
}

static int product_is_exact(const struct product *x, char *message)
{
    long m = x->m, n = x->n, k = x->k, wrong_rows = 0, first = 0;
    unsigned long *r = calloc((unsigned long)(n + k + 2 * m), sizeof *r);
    if (!r)
        abort();
    unsigned long *br = r + n, *abr = br + k, *cr = abr + m;
    for (long j = 0; j < n; j++) /* odd, so that no error is lost to the modulus */
        r[j] = (unsigned long)stream(x->seed, 0, 3, j) << 32 | mix((unsigned)j) | 1;
    multiply(stored(x->b, k, n, x->ldb, TRANS_B), TRANS_B, r, br);
    multiply(stored(x->a, m, k, x->lda, TRANS_A), TRANS_A, br, abr);
    multiply(stored(x->c, m, n, x->ldc, 0), 0, r, cr);
    for (long i = m - 1; i >= 0; i--) {
        unsigned long wanted = as_integer(x->alpha) * abr[i];
        for (long j = 0; x->beta != 0 && j < n; j++)
            wanted += as_integer(x->beta * starting_value(x, i, j)) * r[j];
        first = cr[i] != wanted ? i : first;
        wrong_rows += cr[i] != wanted;
    }
    free(r);
    for (long j = 0; wrong_rows && j < n && element_is_right(x, first, j, message); j++)
        continue;
    unsigned long length = strlen(message);
    if (wrong_rows)
        snprintf(message + length, MESSAGE_BYTES - length, "; %ld of %ld rows differ", wrong_rows,
                 m);
    return wrong_rows == 0;
}

int check(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
          const T *c, long ldc, int round, unsigned long seed, char *message)
{
    struct product x = {m, n, k, FROM_T(alpha), FROM_T(beta), a, b, c, lda, ldb, ldc, round, seed};
    for (long i = 0; ldc > n && i < m; i++) {
        for (long j = n; j < ldc; j++) {
            if (FROM_T(c[i * ldc + j]) != padding) {
                snprintf(message, MESSAGE_BYTES, "it wrote to c[%ld][%ld], past the %ld columns", i,
                         j, n);
                return 0;
            }
        }
    }
    if (round)
        return product_is_exact(&x, message);
    for (long s = 0; s < lesser(SAMPLED_OUTPUTS, m * n); s++) {
        long i = m * n > SAMPLED_OUTPUTS ? stream(seed, 0, 3, 2 * s) % m : s / n;
        long j = m * n > SAMPLED_OUTPUTS ? stream(seed, 0, 3, 2 * s + 1) % n : s % n;
        if (!element_is_right(&x, i, j, message))
            return 0;
    }
    return 1;
}
