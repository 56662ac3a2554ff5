/* SUMS independent vectors of sums hide the time that an addition takes. VECTOR names their type.
 */
typedef float float4 __attribute__((vector_size(16), aligned(4)));
typedef float float8 __attribute__((vector_size(32), aligned(4)));
typedef float float16 __attribute__((vector_size(64), aligned(4)));

/* A piece is short enough to be summed in single precision. */
enum { LANES = sizeof(VECTOR) / sizeof(float), STEP = SUMS * LANES, PIECE = 8192 };

static double sum_piece(long n, const float *x)
{
    VECTOR sums[SUMS] = {0};
    long i = 0;
    for (; i + STEP <= n; i += STEP) {
        for (long s = 0; s < SUMS; s++) {
            VECTOR items = *(const VECTOR *)&x[i + s * LANES];
            sums[s] += items * items;
        }
    }
    for (long s = 1; s < SUMS; s++)
        sums[0] += sums[s];
    double sum = 0;
    for (long lane = 0; lane < LANES; lane++)
        sum += sums[0][lane];
    for (; i < n; i++)
        sum += x[i] * x[i];
    return sum;
}

void kernel(long n, const float *x, double *sum, void *work)
{
    (void)work;
    double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (long first = 0; first < n; first += PIECE)
        total += sum_piece(n - first < PIECE ? n - first : PIECE, &x[first]);
    *sum = total;
}
