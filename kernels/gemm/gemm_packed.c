/* gemm at the speed of the FMA units. Three ideas keep them fed:
 *
 * - A tile of C, MR rows by NV vectors, stays in registers for a whole block of k, so MR * NV
 *   multiply-adds need only MR + NV loads.
 * - The operands are copied ("packed") into the order in which that loop reads them, whatever their
 *   strides and transposes. A panel of A, MR by KC, then stays in L1 while a block of B, KC by NC,
 *   streams past it from L2, and C is walked along its rows. MC rows of packed A are kept for all
 *   the blocks of B.
 * - Each thread owns a rectangle of C and packs for itself, so threads never wait for each other.
 *
 * Panels are padded with zeros to whole tiles, and to a whole number of UNROLL steps of k, so the
 * inner loop has no edge cases.
 *
 * A complex product is a real one with twice the columns and twice the depth: each row of B is
 * packed with i times itself after it, to meet the real and the imaginary part of an element of A.
 */
#include "../common/vectors.h"
#include "operands.h"

enum {
    NR = NV * WIDTH,        /* columns of a tile */
    B_ROW = PARTS * NR,     /* elements that a row of B takes in a panel */
    STEPS = PARTS * UNROLL, /* real steps of k in a turn of the inner loop */
};

typedef real any_real __attribute__((may_alias));

/* A product, or the part of one that a thread has. */
struct product {
    long m, n, k;
    T alpha, beta;
    const T *a, *b;
    T *c;
    long lda, ldb, ldc;
};

/* Equal blocks of about `limit` or less, so that the last is not a sliver. */
static inline long block_size(long length, long limit, long unit)
{
    return round_up(ceil_div(length, ceil_div(length, limit)), unit);
}

/* As [depth / UNROLL][MR][UNROLL]: runs along k stay whole, so packing is plain vector moves. */
SEPARATE static void pack_a(T *restrict panel, const T *restrict a, long lda, long rows, long depth)
{
    long p = 0;
    for (; rows == MR && p + UNROLL <= depth; p += UNROLL, panel += MR * UNROLL) {
        UNROLLED
        for (int i = 0; i < MR; i++) {
            if (!TRANS_A)
                __builtin_memcpy(panel + i * UNROLL, a + a_offset(i, p, lda), UNROLL * sizeof(T));
            for (int step = 0; TRANS_A && step < UNROLL; step++)
                panel[i * UNROLL + step] = a[a_offset(i, p + step, lda)];
        }
    }
    if (p < depth)
        __builtin_memset(panel, 0, (unsigned long)round_up(depth - p, UNROLL) * MR * sizeof(T));
    for (long left = 0; p + left < depth; left++)
        for (long i = 0; i < rows; i++)
            panel[(left / UNROLL * MR + i) * UNROLL + left % UNROLL] =
                a[a_offset(i, p + left, lda)];
}

static INLINED void pack_row(T *row, const T *from)
{
    UNROLLED
    for (int j = 0; j < NR; j += WIDTH) {
        vector values = load(from + j);
        store(row + j, values);
        if (PARTS == 2)
            store(row + NR + j, times_i(values));
    }
}

/* As [columns / NR][depth][PARTS][NR]. */
SEPARATE static void pack_b(T *restrict block, const T *restrict b, long ldb, long depth,
                            long columns)
{
    enum { ROWS_AT_ONCE = 8 }; /* few enough for the prefetcher to follow them all */
    long padded = round_up(depth, UNROLL), whole = TRANS_B ? 0 : columns / NR * NR;
    for (long first = 0; first < depth; first += ROWS_AT_ONCE)
        for (long j = 0; j < whole; j += NR)
            for (long p = first; p < lesser(first + ROWS_AT_ONCE, depth); p++)
                pack_row(block + j * PARTS * padded + p * B_ROW, b + p * ldb + j);
    for (long j = 0; j < columns; j += NR) {
        T *panel = block + j * PARTS * padded;
        long width = lesser(NR, columns - j), filled = width == NR ? depth : 0;
        if (filled < padded)
            __builtin_memset(panel + filled * B_ROW, 0,
                             (unsigned long)(padded - filled) * B_ROW * sizeof(T));
        for (long p = 0; j >= whole && p < depth; p++)
            for (long i = 0; i < width; i++)
                panel[p * B_ROW + i] = b[b_offset(p, j + i, ldb)];
        for (long p = 0; PARTS == 2 && j >= whole && p < depth; p++)
            pack_row(panel + p * B_ROW, panel + p * B_ROW);
    }
}

/* On x86 the instruction is named: given the choice of its three forms, GCC moves the sums from
 * register to register, and spills a tile that would fit. */
static inline vector multiply_add(vector sum, real a, vector b)
{
#if defined __FMA__ && !DTYPE_I32
    vector broadcast = a - (vector){0};
    if (sizeof(real) == sizeof(float))
        __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(broadcast), "v"(b));
    else
        __asm__ volatile("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(broadcast), "v"(b));
    return sum;
#else
    return sum + a * b;
#endif
}

/* One whole tile of C, from a panel of A and one of B. */
SEPARATE static void multiply_tile(long depth, const T *restrict panel, const vector *restrict b,
                                   T alpha, T beta, T *restrict c, long ldc)
{
    vector sums[MR][NV];
    UNROLLED
    for (int i = 0; i < MR; i++) {
        UNROLLED
        for (int v = 0; v < NV; v++) {
            sums[i][v] = (vector){0};
            if (v * WIDTH % LINE == 0)
                __builtin_prefetch(c + i * ldc + v * WIDTH, 1);
        }
    }
    const any_real *a = (const any_real *)panel, *end = a + depth * PARTS * MR;
    do {
        UNROLLED
        for (int step = 0; step < STEPS; step++) {
            UNROLLED
            for (int i = 0; i < MR; i++) {
                UNROLLED
                for (int v = 0; v < NV; v++)
                    sums[i][v] = multiply_add(sums[i][v], a[i * STEPS + step], b[step * NV + v]);
            }
        }
        a += MR * STEPS;
        b += NV * STEPS;
    } while (a < end);
    UNROLLED
    for (int i = 0; i < MR; i++) {
        loose_vector *row = (loose_vector *)(c + i * ldc);
        UNROLLED
        for (int v = 0; v < NV; v++) {
            vector result = times_vector(alpha, sums[i][v]);
            if (beta != 0)
                result += times_vector(beta, row[v]);
            row[v] = result;
        }
    }
}

/* A tile that sticks out of C is computed aside, and the part inside is copied. */
SEPARATE static void multiply_edge(long depth, const T *a, const vector *b, T alpha, T beta, T *c,
                                   long ldc, long rows, long columns)
{
    T tile[MR][NR];
    multiply_tile(depth, a, b, alpha, 0, tile[0], NR);
    for (long i = 0; i < rows; i++)
        for (long j = 0; j < columns; j++)
            c[i * ldc + j] = TO_T(tile[i][j] + scaled(beta, &c[i * ldc + j]));
}

/* At most MC rows and KC of depth. A is packed as the first block of B goes by. */
SEPARATE static void multiply_slab(const struct product *x, T *packed_a, T *packed_b)
{
    long depth = round_up(x->k, UNROLL), nc = block_size(x->n, NC, NR);
    for (long j0 = 0; j0 < x->n; j0 += nc) {
        long columns = lesser(nc, x->n - j0);
        pack_b(packed_b, x->b + b_offset(0, j0, x->ldb), x->ldb, x->k, columns);
        for (long i = 0; i < x->m; i += MR) {
            long rows = lesser(MR, x->m - i);
            T *a = packed_a + i * depth;
            if (j0 == 0)
                pack_a(a, x->a + a_offset(i, 0, x->lda), x->lda, rows, x->k);
            for (long j = 0; j < columns; j += NR) {
                const vector *b = (const vector *)(packed_b + j * PARTS * depth);
                T *c = x->c + i * x->ldc + j0 + j;
                if (rows == MR && j + NR <= columns)
                    multiply_tile(depth, a, b, x->alpha, x->beta, c, x->ldc);
                else
                    multiply_edge(depth, a, b, x->alpha, x->beta, c, x->ldc, rows,
                                  lesser(NR, columns - j));
            }
        }
    }
}

/* Thread `index` of a grid with `grid_rows` by `grid_columns` of them, each with whole tiles. */
SEPARATE static void multiply_share(const struct product *whole, long index, long grid_rows,
                                    long grid_columns, T *work)
{
    long row_tiles = ceil_div(whole->m, MR), column_tiles = ceil_div(whole->n, NR);
    long row = index / grid_columns, column = index % grid_columns;
    long top = row_tiles * row / grid_rows * MR, left = column_tiles * column / grid_columns * NR;
    long bottom = lesser(whole->m, row_tiles * (row + 1) / grid_rows * MR);
    long right = lesser(whole->n, column_tiles * (column + 1) / grid_columns * NR);
    if (top >= bottom || left >= right)
        return;

    /* No more than work_bytes in the manifest allows for. */
    long most_depth = lesser(KC, whole->k) + UNROLL;
    long b_size = round_up((lesser(NC, whole->n) + NR) * PARTS * most_depth, LINE);
    long a_size = round_up((lesser(MC, whole->m) + MR) * most_depth, LINE);
    T *packed_b = work + index * (a_size + b_size), *packed_a = packed_b + b_size;

    long mc = block_size(bottom - top, MC, MR), kc = block_size(whole->k, KC, UNROLL);
    struct product slab = *whole;
    slab.n = right - left;
    for (long i = top; i < bottom; i += mc) {
        for (long p = 0; p < whole->k; p += kc) {
            slab.m = lesser(mc, bottom - i);
            slab.k = lesser(kc, whole->k - p);
            slab.beta = p == 0 ? whole->beta : 1;
            slab.a = whole->a + a_offset(i, p, whole->lda);
            slab.b = whole->b + b_offset(p, left, whole->ldb);
            slab.c = whole->c + i * whole->ldc + left;
            multiply_slab(&slab, packed_a, packed_b);
        }
    }
}

/* The number of rows in the grid of threads that leaves the busiest thread the least to do. */
static long choose_grid_rows(long m, long n, long threads)
{
    enum { PACKING_COST = 16 }; /* of an element, in multiply-adds */
    long best = 1, least = __LONG_MAX__;
    for (long rows = 1; rows <= threads; rows++) {
        long height = ceil_div(ceil_div(m, MR), rows) * MR;
        long width = ceil_div(ceil_div(n, NR), threads / rows) * NR;
        long cost = height * width + PACKING_COST * (height + width);
        if (cost <= least) {
            best = rows;
            least = cost;
        }
    }
    return best;
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    struct product whole = {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc};
    for (long i = 0; k == 0 && i < m; i++)
        for (long j = 0; j < n; j++)
            c[i * ldc + j] = TO_T(scaled(beta, &c[i * ldc + j]));
    if (k == 0)
        return;
    if (THREADS == 1) { /* even a team of one costs a third of a microsecond */
        multiply_share(&whole, 0, 1, 1, work);
        return;
    }
    long grid_rows = choose_grid_rows(m, n, THREADS), grid_columns = THREADS / grid_rows;
#pragma omp parallel for schedule(static)
    for (long index = 0; index < grid_rows * grid_columns; index++)
        multiply_share(&whole, index, grid_rows, grid_columns, work);
}
