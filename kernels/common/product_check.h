/* Checks a matrix product exactly, in time proportional to the size of the matrices. A vector is a
 * matrix of one row or column.
 *
 * An error bound cannot do this: one that every honest order of summation meets also passes TF32,
 * and a dropped term once k is large. So rounds 1 and 2 use integers whose sums are exact in any
 * order. One operand is +-1, and the other has odd values too wide for a narrower format; the two
 * rounds swap their roles. Freivalds' test, C r = alpha A (B r) + beta C0 r for a random r, then
 * finds any wrong element. f16 and bf16 hold no wide sums, so there both operands are +-1, and A is
 * sparse enough for every output to stay within +-256. Both parts of a complex value are so chosen.
 *
 * Round 0 has the random reals that are timed. A few hundred of its outputs are compared with sums
 * in higher precision. i32 is exact on any inputs, so its round 0 has Freivalds' test too.
 *
 * The including file defines OUTPUT_IS_VECTOR, and TRANS_A and TRANS_B if its op does not. */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../gemm/operands.h"
#include "check.h"

enum { EXACT_ROUNDS = 2 };

#if PARTS == 2
#define COMPLEX _Complex
#else
#define COMPLEX
#endif

/* WIDE_BITS is the width of the wide values. A `residue` is an integer modulo a power of two. */
#if DTYPE_I32
typedef unsigned precise_real, residue;
enum { WIDE_BITS = 31 };
#elif DTYPE_F64 || DTYPE_C128
typedef long double precise_real;
typedef unsigned long COMPLEX residue;
enum { WIDE_BITS = 30 };
#else
typedef double precise_real;
typedef unsigned long COMPLEX residue;
#if DTYPE_TF32
enum { WIDE_BITS = 11 };
#else
enum { WIDE_BITS = DTYPE_BYTES == 2 ? 1 : 12 }; /* TF32 and f16 have 11 */
#endif
#endif

typedef __typeof__((precise_real)0 + (number)0) precise;

/* The error that a dtype allows beyond that of its sums: in each term, and in the stored result. */
#if DTYPE_TF32
/* TF32 cuts both factors of a term to 11 bits. */
static const double term_error = 0x1p-9, result_error = 0, least_step = 0;
#elif DTYPE_F16
static const double term_error = 0, result_error = 0x1p-10, least_step = 0x1p-24;
#elif DTYPE_BF16
static const double term_error = 0, result_error = 0x1p-7, least_step = 0;
#elif DTYPE_FP8
/* The tensor cores add up a short run of fp8 terms with about 14 bits, before they add it in f32.
 */
static const double term_error = 0x1p-9, result_error = 0x1p-7, least_step = 0;
#else
static const double term_error = 0, result_error = 0, least_step = 0;
#endif

enum {
    /* Random signs keep a sum of this many wide terms 7 standard deviations below 2^24, also when
     * alpha doubles it. In a longer sum the other terms are made 0. */
    MAX_TERMS = (1 << 17) / PARTS,
    ALWAYS_KEPT = 1 << 10, /* The terms at each end are kept, as loop tails go wrong there. */
    /* For f16 and bf16: 256 terms of +-1 in all, which stay 7 standard deviations below 128. */
    SPARSE_TERMS = 192,
    SPARSE_ENDS = 32,
    SAMPLED_OUTPUTS = 256,
    PIECE = 1 << 16, /* The elements of a vector that Freivalds' test holds at once. */
};

enum fill { REALS, WIDE, UNITS };

struct product {
    long m, n, k;
    T alpha;
    const T *a;
    long lda;
    const T *b;
    long ldb;
    T beta;
    const T *c;
    long ldc;
    int round;
    unsigned long seed;
};

static inline real part(enum fill fill, unsigned bits)
{
    return fill == REALS ? uniform(bits) : (real)odd_integer(bits, fill == WIDE ? WIDE_BITS : 1);
}

static inline number element(enum fill fill, unsigned row_stream, long column)
{
    unsigned bits = mix(row_stream + (unsigned)column);
    return from_parts(part(fill, bits), part(fill, mix(bits + 1)));
}

__attribute__((noinline)) static void fill_matrix(const struct product *x, struct matrix matrix,
                                                  enum fill fill, int operand)
{
#pragma omp parallel for if (matrix.rows * matrix.columns > PARALLEL_FROM)
    for (long row = 0; row < matrix.rows; row++) {
        unsigned row_stream = stream(x->seed, x->round, operand, row);
        T *values = matrix.values + row * matrix.stride;
        for (long column = 0; column < matrix.columns; column++)
            values[column] = TO_T(element(fill, row_stream, column));
    }
}

static struct matrix stored(const T *values, long rows, long columns, long stride, int transposed)
{
    return (struct matrix){(T *)values, transposed ? columns : rows, transposed ? rows : columns,
                           stride};
}

/* Sets most terms of A to 0, so that sums stay small enough for f16 and bf16. Each row keeps
 * other terms than the next, so a few rows together still cover them all. */
static void thin_out(struct matrix a, long k, int round)
{
    long period = ceil_div(k - 2 * SPARSE_ENDS, SPARSE_TERMS);
#pragma omp parallel for if (a.rows * a.columns > PARALLEL_FROM)
    for (long row = 0; row < a.rows; row++) {
        long phase = (row + round * (period / 2)) % period;
        for (long column = 0; column < a.columns; column++) {
            long p = TRANS_A ? row : column;
            if (phase != 0 && p >= SPARSE_ENDS && p < k - SPARSE_ENDS)
                a.values[row * a.stride + column] = TO_T(0);
            phase = phase + 1 == period ? 0 : phase + 1;
        }
    }
}

/* Sets random terms of A to 0, so that a sum has about MAX_TERMS and stays exact. */
static void shorten_sums(const struct product *x, T *a)
{
    for (long i = 0; i < x->m; i++) {
        unsigned row_stream = stream(x->seed, x->round, 3, i);
        for (long p = ALWAYS_KEPT; p < x->k - ALWAYS_KEPT; p++)
            if (mix(row_stream + (unsigned)p) % (unsigned)x->k >= MAX_TERMS)
                a[a_offset(i, p, x->lda)] = TO_T(0);
    }
}

static void prepare_product(const struct product *x)
{
    static const enum fill fills[][2] = {{REALS, REALS}, {WIDE, UNITS}, {UNITS, WIDE}};
    struct matrix a = stored(x->a, x->m, x->k, x->lda, TRANS_A);
    struct matrix c = stored(x->c, x->m, x->n, x->ldc, 0);
    fill_matrix(x, a, fills[x->round][0], 0);
    fill_matrix(x, stored(x->b, x->k, x->n, x->ldb, TRANS_B), fills[x->round][1], 1);
    if (number_of(x->beta) != 0)
        fill_matrix(x, c, x->round ? WIDE : REALS, 2);
    fill_padding(c);
    if (DTYPE_BYTES == 2 && x->round && x->k > SPARSE_TERMS + 2 * SPARSE_ENDS)
        thin_out(a, x->k, x->round);
    if (DTYPE_BYTES > 2 && !IS_INTEGER && x->round && x->k > MAX_TERMS)
        shorten_sums(x, a.values);
}

static number starting_value(const struct product *x, long i, long j)
{
    if (number_of(x->beta) == 0)
        return 0;
    return number_of(TO_T(element(x->round ? WIDE : REALS, stream(x->seed, x->round, 2, i), j)));
}

static inline double size_of(precise value)
{
    return fabs((double)__real__ value) + fabs((double)__imag__ value);
}

/* Returns the error that an output may have: some 50 times the usual error of a plain serial
 * sum. `size` is the sum of the terms' magnitudes, and `peak` the largest partial sum. Tensor
 * cores truncate their sums, so their errors add up instead of cancelling. */
static double error_bound(long k, double size, double peak, precise wanted)
{
    double bound = size * 32 / (1L << REAL_BITS);
    if (term_error + result_error == 0)
        return bound;
    return bound + (double)k * peak / (4L << REAL_BITS) + size * term_error +
           size_of(wanted) * result_error + least_step;
}

static struct shown place(const struct product *x, long i, long j)
{
    struct shown shown;
    if (OUTPUT_IS_VECTOR)
        snprintf(shown.text, sizeof shown.text, "y[%ld]", i * x->n + j);
    else
        snprintf(shown.text, sizeof shown.text, "c[%ld][%ld]", i, j);
    return shown;
}

__attribute__((noinline)) static int element_is_right(const struct product *x, long i, long j,
                                                      char *message)
{
    precise sum = 0, alpha = number_of(x->alpha);
    double size = 0, peak = 0;
    for (long p = 0; p < x->k; p++) {
        precise term = alpha * number_of(x->a[a_offset(i, p, x->lda)]) *
                       number_of(x->b[b_offset(p, j, x->ldb)]);
        sum += term;
        size += size_of(term);
        peak = size_of(sum) > peak ? size_of(sum) : peak;
    }
    precise start = (precise)number_of(x->beta) * starting_value(x, i, j), wanted = sum + start;
    number got = number_of(x->c[i * x->ldc + j]);
    int is_exact = x->round || IS_INTEGER;
    if (size_of(got - wanted) <=
        (is_exact ? 0 : error_bound(x->k, size + size_of(start), peak, wanted)))
        return 1;
    snprintf(message, MESSAGE_BYTES, "%s is %s, not %s, on %s inputs", place(x, i, j).text,
             show(got).text, show((number)wanted).text, is_exact ? "integer" : "real");
    return 0;
}

/* Converts a value to an integer. Any other value, NaN included, becomes a constant that no
 * right result can equal. */
static inline unsigned long as_integer(real value)
{
    long whole = fabs((double)value) < 0x1p62 ? (long)value : 0;
    return (real)whole == value ? (unsigned long)whole : 0x7fedcba987654321;
}

static inline residue as_residue(number value)
{
    residue result = IS_INTEGER ? (residue)value : as_integer(__real__ value);
#if PARTS == 2
    __imag__ result = as_integer(__imag__ value);
#endif
    return result;
}

/* Adds x v to y, or with `transposed` its transpose times v. */
__attribute__((noinline)) static void multiply(struct matrix x, int transposed, const residue *v,
                                               residue *y)
{
    long outputs = transposed ? x.columns : x.rows, terms = transposed ? x.rows : x.columns;
    long block = transposed ? 256 : 1; /* These outputs are summed together, to read along rows. */
#pragma omp parallel for if (outputs * terms > PARALLEL_FROM)
    for (long first = 0; first < outputs; first += block) {
        residue sum = 0;
        for (long p = 0; !transposed && p < terms; p++)
            sum += as_residue(number_of(x.values[first * x.stride + p])) * v[p];
        y[first] += sum;
        for (long p = 0; transposed && p < terms; p++)
            for (long i = first; i < min_long(first + block, outputs); i++)
                y[i] += as_residue(number_of(x.values[p * x.stride + i])) * v[p];
    }
}

/* A piece of each vector of Freivalds' test. Whole ones can be larger than the matrices. */
struct pieces {
    residue r[PIECE], br[PIECE], abr[PIECE], cr[PIECE];
};

/* Makes the piece of r that starts at `first`, and returns its length. Its elements are odd, so
 * that no error is lost to the modulus. */
static long fill_r(const struct product *x, long first, residue *r)
{
    long end = min_long(first + PIECE, x->n);
    for (long j = first; j < end; j++)
        r[j - first] =
            (residue)((unsigned long)stream(x->seed, 0, 3, j) << 32 | mix((unsigned)j) | 1);
    return end - first;
}

/* Sets `abr` to A (B r), for the rows from `top` on. */
static void multiply_operands(const struct product *x, long top, long rows, struct pieces *v)
{
    memset(v->abr, 0, (unsigned long)rows * sizeof(residue));
    for (long p = 0; p < x->k; p += PIECE) {
        long terms = min_long(PIECE, x->k - p);
        memset(v->br, 0, (unsigned long)terms * sizeof(residue));
        for (long j = 0; j < x->n; j += PIECE) {
            long columns = fill_r(x, j, v->r);
            multiply(stored(x->b + b_offset(p, j, x->ldb), terms, columns, x->ldb, TRANS_B),
                     TRANS_B, v->r, v->br);
        }
        multiply(stored(x->a + a_offset(top, p, x->lda), rows, terms, x->lda, TRANS_A), TRANS_A,
                 v->br, v->abr);
    }
}

/* Sets `cr` to (C - beta C0) r, for the rows from `top` on. */
static void multiply_result(const struct product *x, long top, long rows, struct pieces *v)
{
    residue beta = as_residue(number_of(x->beta));
    memset(v->cr, 0, (unsigned long)rows * sizeof(residue));
    for (long left = 0; left < x->n; left += PIECE) {
        long columns = fill_r(x, left, v->r);
        multiply(stored(x->c + top * x->ldc + left, rows, columns, x->ldc, 0), 0, v->r, v->cr);
        for (long i = 0; beta != 0 && i < rows; i++)
            for (long j = 0; j < columns; j++)
                v->cr[i] -= beta * as_residue(starting_value(x, top + i, left + j)) * v->r[j];
    }
}

static int product_is_exact(const struct product *x, struct pieces *v, char *message)
{
    long m = x->m, n = x->n, wrong_rows = 0, first = 0;
    residue alpha = as_residue(number_of(x->alpha));
    for (long top = 0; top < m; top += PIECE) {
        long rows = min_long(PIECE, m - top);
        multiply_operands(x, top, rows, v);
        multiply_result(x, top, rows, v);
        for (long i = 0; i < rows; i++)
            if (v->cr[i] != alpha * v->abr[i] && wrong_rows++ == 0)
                first = top + i;
    }
    for (long j = 0; wrong_rows && j < n && element_is_right(x, first, j, message); j++)
        continue;
    unsigned long length = strlen(message);
    if (wrong_rows && m > 1)
        snprintf(message + length, MESSAGE_BYTES - length, "; %ld of %ld rows differ", wrong_rows,
                 m);
    return wrong_rows == 0;
}

static int check_product(const struct product *x, char *message)
{
    long m = x->m, n = x->n;
    if (!padding_holds(stored(x->c, m, n, x->ldc, 0), "c", message))
        return 0;
    if (x->round || IS_INTEGER) {
        struct pieces *pieces = allocate(sizeof *pieces);
        int is_exact = product_is_exact(x, pieces, message);
        free(pieces);
        return is_exact;
    }
    for (long s = 0; s < min_long(SAMPLED_OUTPUTS, m * n); s++) {
        long i = m * n > SAMPLED_OUTPUTS ? stream(x->seed, 0, 3, 2 * s) % m : s / n;
        long j = m * n > SAMPLED_OUTPUTS ? stream(x->seed, 0, 3, 2 * s + 1) % n : s % n;
        if (!element_is_right(x, i, j, message))
            return 0;
    }
    return 1;
}
