/* The micro-kernel of the fast gemms. A tile of C, up to MR rows by NV vectors, stays in
 * registers while k goes by, so MR * NV multiply-adds need only MR + NV loads.
 *
 * A complex product takes the same loop. The real and the imaginary parts of a row of A count as
 * two rows, and the second's sums are multiplied by i at the end.
 *
 * With FOLD above 1, a vector holds FOLD terms for each of fewer columns, which are added up at
 * the end. That keeps the lanes busy where C is narrower than a vector.
 *
 * Needs the macros of tile_cursor.h and tile_prefetch.h, and:
 *   PREFETCH_A     1 to fetch the next panel of A.
 *   PREFETCH_B     How many bytes ahead B is fetched, or 0.
 *   PREFETCH_ROWS  How many rows further down an unpacked B is fetched, or 0.
 *   SHAPE_K        The whole product's k, only in a build for that k.
 *   PACK_A         1 if A is a panel from pack_a. A can always be read in place.
 *   PACK_B         1 if B is a panel from pack_b. It may be 0 only if FOLD is 1 and TRANS_B is
 *                  0, or if FOLD is a whole vector and TRANS_B is 1.
 * The tile is fast only if its (MR * PARTS + 1) * NV + 1 vectors fit in the registers.
 *
 * Provides multiply_tile, and for kernels with a loop of their own its stages: add_step,
 * collect_row and store_tile. If beta is 0, they do not read C. They do read A and B if alpha is
 * 0, so the caller must test for that. */
#pragma once

#include "tile_prefetch.h"

/* Returns a vector that repeats the FOLD reals at `from`. */
static INLINED vector repeat_terms(const any_real *from)
{
    if (FOLD == 1)
        return *from - (vector){0};
    if (FOLD == LANES)
        return *(const loose_vector *)from;
    if (FOLD * sizeof(real) == sizeof(long)) {
        typedef long pairs __attribute__((vector_size(VECTOR_BYTES)));
        long pair;
        __builtin_memcpy(&pair, from, sizeof pair);
        return (vector)(pair - (pairs){0});
    }
    vector repeated = {0};
    typedef struct __attribute__((may_alias)) {
        real terms[FOLD];
    } run;
#if defined __AVX512VL__
    if (sizeof(run) == 16)
        __asm__("vbroadcastf32x4 %1, %0" : "=v"(repeated) : "m"(*(const run *)from));
    else
        __asm__("vbroadcastf64x4 %1, %0" : "=v"(repeated) : "m"(*(const run *)from));
#elif defined __AVX__ && VECTOR_BYTES <= 32
    __asm__("vbroadcastf128 %1, %0" : "=x"(repeated) : "m"(*(const run *)from));
#else
    for (int lane = 0; lane < LANES; lane++)
        repeated[lane] = ((const run *)from)->terms[lane % FOLD];
#endif
    return repeated;
}

/* As repeat_terms, for the end of k: only `terms` reals are read, and the rest are 0. */
static INLINED vector repeat_last_terms(const any_real *from, int terms)
{
    vector padded = load_part((const T *)from, terms);
    return shuffle(padded, padded, lane_numbers() % FOLD);
}

/* As multiply_add, with the factor of A still in memory. It suits a tile that is one vector
 * wide, as AVX-512 can load and repeat the factor within the multiply-add. */
static INLINED vector multiply_add_from(vector sum, const any_real *a, vector b, int count)
{
#if defined __AVX512VL__ && !DTYPE_I32 && FOLD == 1
    if (starts_sum(sum, count))
        return in_register(*a * b);
    if (fits_in_half(count))
        __asm__ volatile(FMA "%1%{1to%c3%}, %t2, %t0"
                         : "+v"(sum)
                         : "m"(*a), "v"(b), "i"(LANES / 2));
    else
        __asm__ volatile(FMA "%1%{1to%c3%}, %2, %0" : "+v"(sum) : "m"(*a), "v"(b), "i"(LANES));
    return sum;
#else
    return multiply_add(sum, repeat_terms(a), b, count);
#endif
}

/* Takes step number `step` of a chunk: it adds `terms` terms to every sum of the tile. `terms`
 * is FOLD, or fewer at the end of k. */
static INLINED void add_step(vector sums[][NV], struct cursor *at, int step, int rows, int columns,
                             int terms)
{
    vector b[NV];
    UNROLLED
    for (int v = 0; v * SPAN < columns; v++) {
        const T *from = (const T *)(at->b + step * known(at->b_step) + v * at->b_vector);
        int early = overlap(v, columns);
        int count = PACK_B ? WIDTH : TRANS_B ? terms : columns - v * WIDTH + early;
        int lies_in_rows = PACK_B ? 0 : !TRANS_B;
        b[v] = in_register(lies_in_rows && is_ragged(v, columns, at->n)
                               ? load_masked(from, min_long(count, at->n - v * WIDTH))
                               : load_part(from - early, count));
        if (PREFETCH_B && v * WIDTH % LINE == 0)
            __builtin_prefetch((const char *)from + PREFETCH_B);
        if (PREFETCH_ROWS && v * WIDTH % LINE == 0)
            __builtin_prefetch((const char *)from + PREFETCH_ROWS * at->b_step);
    }
    UNROLLED
    for (int i = 0; i < rows * PARTS; i++) {
        const any_real *from =
            (const any_real *)(row_of_a(at, i / PARTS) + step * known(at->a_step)) + i % PARTS;
        if (columns <= SPAN && terms == FOLD) {
            sums[i][0] = multiply_add_from(sums[i][0], from, b[0], columns * FOLD);
            continue;
        }
        vector a = terms == FOLD ? repeat_terms(from) : repeat_last_terms(from, terms);
        UNROLLED
        for (int v = 0; v * SPAN < columns; v++)
            sums[i][v] = multiply_add(sums[i][v], a, b[v], (columns - v * SPAN) * FOLD);
    }
    /* If B's registers were free by the last row, GCC would move its sums into them, and back. */
    UNROLLED
    for (int v = 0; v * SPAN < columns; v++)
        keep_register(b[v]);
    advance(at, unknown(at->a_step), unknown(at->b_step));
}

/* Returns how many sets of sums the tile keeps. With fewer than BUSY_SUMS sums, each
 * multiply-add would wait for an earlier one. So over a long k a small tile keeps several sets,
 * which take the steps in turn. */
static INLINED int copies_of_tile(int rows, int columns)
{
#ifdef SHAPE_K
    int count = rows * PARTS * ((columns + SPAN - 1) / SPAN);
    if (count < BUSY_SUMS && SHAPE_K / FOLD >= 32)
        return (int)min_long(BUSY_SUMS / count, UNROLL);
#endif
    (void)rows, (void)columns;
    return 1;
}

/* Adds all x->k terms to the sums: whole chunks, then whole steps, then the terms that are left. */
static INLINED void add_terms(vector sums[][NV], const struct product *x,
                              struct block_prefetch *next_block, int rows, int columns, long n)
{
    enum { OTHER_ROWS = PACK_A && !TRANS_A ? (MR - 1) * CHUNK * sizeof(T) : 0 };
    struct cursor at = start_of(x);
    at.n = n;
    unsigned long depth = (unsigned long)x->k;
    struct c_fetch fetch = start_c_fetch(x, rows, columns);
    ROLLED
    for (unsigned long left = depth / CHUNK; left > 0; left--) {
        if (PREFETCH_C && RARELY(left == fetch.due))
            fetch_row_of_c(&fetch, x->ldc, columns);
        if (PREFETCH_A)
            prefetch_next_panel(&at, x, left);
        prefetch_next_block(next_block);
        UNROLLED
        for (int step = 0; step < UNROLL; step++)
            add_step(sums + step % copies_of_tile(rows, columns) * rows * PARTS, &at, step, rows,
                     columns, FOLD);
        advance(&at, UNROLL * known(at.a_step) + OTHER_ROWS, UNROLL * known(at.b_step));
    }
    /* Only the last block of k ends inside a chunk, and a build for one shape knows where. */
#ifdef SHAPE_K
    enum { RAGGED = SHAPE_K % CHUNK };
    int last_terms = RAGGED % FOLD;
#else
    enum { RAGGED = CHUNK - 1 };
    int last_terms = (int)(depth % FOLD);
#endif
    ROLLED
    for (unsigned long left = RAGGED < FOLD ? 0 : depth % CHUNK / FOLD; left > 0; left--) {
        add_step(sums, &at, 0, rows, columns, FOLD);
        advance(&at, known(at.a_step), known(at.b_step));
    }
    if (last_terms && RAGGED % FOLD && depth % FOLD)
        add_step(sums, &at, 0, rows, columns, last_terms);
}

/* Adds up the complex parts and the folded terms of row i of the tile. Its elements then lie
 * side by side, from sums[i * PARTS][0] on. */
static INLINED void collect_row(vector sums[][NV], int i, int columns)
{
    vector *row = sums[i * PARTS];
    int count = (columns + SPAN - 1) / SPAN;
    UNROLLED
    for (int v = 0; v < (PARTS == 2 ? count : 0); v++)
        row[v] += times_i(sums[i * PARTS + 1][v]);
    UNROLLED
    for (int level = 0; level < __builtin_ctz(FOLD); level++, count = (count + 1) / 2) {
        UNROLLED
        for (int v = 0; v < count; v += 2) {
            vector left = row[v], right = row[v + 1 < count ? v + 1 : v];
            row[v / 2] = shuffle(left, right, 2 * lane_numbers()) +
                         shuffle(left, right, 2 * lane_numbers() + 1);
        }
    }
}

static INLINED T *next_row(T *row, long ldc)
{
    return __builtin_constant_p(ldc) ? row + ldc : OPAQUE(row + ldc);
}

/* These two compare bits in integer registers. A floating-point 0 and 1 to compare with would
 * take two vector registers from the tile. */
static INLINED int is_one(T x)
{
    const T one = 1;
    lane_int bits[PARTS], wanted[PARTS];
    __builtin_memcpy(bits, &x, sizeof x);
    __builtin_memcpy(wanted, &one, sizeof x);
    return bits[0] == wanted[0] && bits[PARTS - 1] == wanted[PARTS - 1];
}

static INLINED int is_zero(T x)
{
    const real negative_zero = -(real)0;
    lane_int bits[PARTS], sign;
    __builtin_memcpy(bits, &x, sizeof x);
    __builtin_memcpy(&sign, &negative_zero, sizeof sign);
    return ((bits[0] | bits[PARTS - 1]) & ~sign) == 0;
}

/* Returns x by way of a general-purpose register (GPR), where it can then wait until the next
 * such call. Otherwise GCC keeps it in a vector register, and spills a sum of a tile that needs
 * them all. */
static INLINED T keep_in_gpr(T x)
{
    number value = number_of(x);
    real parts[] = {__real__ value, __imag__ value};
    UNROLLED
    for (int part = 0; part < PARTS; part++) {
        lane_int bits;
        __builtin_memcpy(&bits, &parts[part], sizeof bits);
        __asm__ volatile("" : "+r"(bits));
        __builtin_memcpy(&parts[part], &bits, sizeof bits);
    }
    return TO_T(from_parts(parts[0], parts[1]));
}

/* These load and store vector v of a row of a tile of `columns`, of which C has the first n. */
static INLINED vector load_of_row(const T *row, int v, int columns, long n)
{
    int j = v * WIDTH - overlap(v, columns);
    return is_ragged(v, columns, n) ? load_masked(row + j, n - j)
                                    : load_part(row + j, (v + 1) * WIDTH < columns ? WIDTH : n - j);
}

static INLINED void store_in_row(T *row, vector value, int v, int columns, long n)
{
    int j = v * WIDTH - overlap(v, columns);
    if (is_ragged(v, columns, n))
        store_masked(row + j, value, n - j);
    else
        store_part(row + j, value, (v + 1) * WIDTH < columns ? WIDTH : n - j);
}

/* C = alpha sums + beta C, for the first m by n of a tile's rows and columns. */
static INLINED void store_tile(vector sums[][NV], const struct product *x, int rows, int columns,
                               long m, long n)
{
    T alpha = x->alpha, beta = x->beta, *c = x->c;
    long ldc = x->ldc;
    if (RARELY(!is_one(alpha))) {
        alpha = keep_in_gpr(alpha);
        UNROLLED
        for (int i = 0; i < rows; i++) {
            UNROLLED
            for (int v = 0; v * WIDTH < columns; v++)
                sums[i * PARTS][v] = times_vector(alpha, sums[i * PARTS][v]);
        }
    }
    if (RARELY(!is_zero(beta))) {
        T *row = c;
        beta = keep_in_gpr(beta);
        UNROLLED
        for (int i = 0; i < rows; i++, row = next_row(row, ldc)) {
            UNROLLED
            for (int v = 0; v * WIDTH < columns; v++)
                if (i < m)
                    sums[i * PARTS][v] += times_vector(beta, load_of_row(row, v, columns, n));
        }
    }
    UNROLLED
    for (int i = 0; i < rows; i++, c = next_row(c, ldc)) {
        UNROLLED
        for (int v = 0; v * WIDTH < columns; v++)
            if (i < m)
                store_in_row(c, sums[i * PARTS][v], v, columns, n);
    }
}

/* Computes C = alpha A B + beta C for the tile at x->c, over x->k terms.
 * - `rows` and `columns` are compile-time constants, at most MR and NR. That many rows of A and
 *   columns of B must be readable, or with ANY_WIDTH only n columns of a B that is read in place.
 * - Only the first m rows and n columns are stored, and n must reach into the last vector.
 * - `next_block` may be null unless PREFETCH_BLOCK is 1. */
static INLINED void multiply_tile(const struct product *x, struct block_prefetch *next_block,
                                  int rows, int columns, long m, long n)
{
    vector sums[MR * PARTS > BUSY_SUMS ? MR * PARTS : BUSY_SUMS][NV];
    int height = rows * PARTS, copies = copies_of_tile(rows, columns);
    UNROLLED
    for (int i = 0; i < copies * height; i++) {
        UNROLLED
        for (int v = 0; v * SPAN < columns; v++)
            sums[i][v] = (vector){0};
    }
    add_terms(sums, x, next_block, rows, columns, n);
    UNROLLED
    for (int i = copies * height - 1; i >= height; i--) {
        UNROLLED
        for (int v = 0; v * SPAN < columns; v++)
            sums[i - height][v] += sums[i][v];
    }
    UNROLLED
    for (int i = 0; i < rows; i++)
        collect_row(sums, i, columns);
    store_tile(sums, x, rows, columns, m, n);
}
