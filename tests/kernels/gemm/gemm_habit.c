/* A plain gemm that adds its terms up as HABIT says: in an honest order, or with a flaw. */
#include <math.h>

enum habit {
    forwards,
    backwards,
    in_eight_lanes,
    pairwise,
    in_double,
    one_off_by_one,
    drops_one_term,
    drops_last_term,
    rounds_a,
    rounds_b,
    sums_in_float,
    nudges_reals,
    ignores_alpha,
    ignores_beta,
    ignores_ldc,
    reads_c,
    swaps_two,
};

struct dot {
    const T *a, *b;
    long a_step, b_step;
};

/* To the 11 bits of TF32. */
static T rounded(T value)
{
    int exponent = 0;
    double fraction = frexp((double)value, &exponent);
    return (T)ldexp(rint(fraction * 2048), exponent - 11);
}

static T term(const struct dot *dot, long p)
{
    T a = dot->a[p * dot->a_step], b = dot->b[p * dot->b_step];
    return (HABIT == rounds_a ? rounded(a) : a) * (HABIT == rounds_b ? rounded(b) : b);
}

static T halves(const struct dot *dot, long from, long to)
{
    long middle = (from + to) / 2;
    return to - from == 1 ? term(dot, from) : halves(dot, from, middle) + halves(dot, middle, to);
}

static T sum(const struct dot *dot, long k, long dropped)
{
    if (HABIT == pairwise)
        return halves(dot, 0, k);
    T lanes[8] = {0}, total = 0;
    double wide = 0;
    float narrow = 0;
    for (long p = 0; p < k; p++) {
        T value = p == dropped ? 0 : term(dot, HABIT == backwards ? k - 1 - p : p);
        lanes[HABIT == in_eight_lanes ? p % 8 : 0] += value;
        wide += value;
        narrow += (float)value;
    }
    for (int i = 0; i < 8; i++)
        total += lanes[i];
    if (HABIT == nudges_reals && total != (T)(long)total)
        return total * (T)1.01;
    return HABIT == in_double ? (T)wide : HABIT == sums_in_float ? narrow : total;
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    long stride = HABIT == ignores_ldc ? n : ldc;
    for (long i = 0; i < m; i++) {
        for (long j = 0; j < n; j++) {
            struct dot dot = {a + i * (TRANS_A ? 1 : lda), b + j * (TRANS_B ? ldb : 1),
                              TRANS_A ? lda : 1, TRANS_B ? 1 : ldb};
            int chosen = i == m / 2 && j == n / 3;
            long dropped = HABIT == drops_last_term ? k - 1 : HABIT == drops_one_term ? k / 2 : -1;
            T value = sum(&dot, k, chosen ? dropped : -1) * (HABIT == ignores_alpha ? 1 : alpha);
            if (HABIT == reads_c || (beta != 0 && HABIT != ignores_beta))
                value += beta * c[i * stride + j];
            c[i * stride + j] = value + (T)(HABIT == one_off_by_one && chosen);
        }
    }
    if (HABIT == swaps_two) {
        T first = c[0];
        c[0] = c[n - 1];
        c[n - 1] = first;
    }
}
