/* gemm, right only for flaw 0. The flaw is a run-time knob that is read by its macro. */
enum { DROPS_LAST = 1, DROPS_MIDDLE, NARROW, OFF_BY_ONE };

/* As tensor cores take a factor; or, if NARROW, to the 8 bits of bf16. */
__device__ inline float cut(float value)
{
    unsigned bits = __float_as_uint(value);
    return __uint_as_float(bits & (FLAW == NARROW ? 0xffff0000U : 0xffffe000U));
}

extern "C" __global__ void gemm(long m, long n, long k, T alpha, const T *a, long lda, const T *b,
                                long ldb, T beta, T *c, long ldc)
{
    long i = blockIdx.x, j = threadIdx.x;
    float sum = FLAW == OFF_BY_ONE && i == m / 2 && j == n / 2;
    for (long p = 0; p < k - (FLAW == DROPS_LAST); p++) {
        float x = (float)a[i * lda + p], y = (float)b[p * ldb + j];
        if (FLAW != DROPS_MIDDLE || p != k / 2)
            sum += DTYPE_BYTES == 4 ? cut(x) * cut(y) : x * y;
        if (FLAW == NARROW)
            sum = (float)(T)sum;
    }
    float start = (float)beta == 0 ? 0 : (float)beta * (float)c[i * ldc + j];
    c[i * ldc + j] = (T)((float)alpha * sum + start);
}
