/* Multiplies two matrices with the function that `hone source` wrote. */
#include <stdio.h>

void tuned_gemm(long m, long n, long k, float alpha, const float *a, long lda, const float *b,
                long ldb, float beta, float *c, long ldc);

enum { N = 128 };

int main(void)
{
    static float a[N * N], b[N * N], c[N * N];
    for (int i = 0; i < N * N; i++) {
        a[i] = 1;
        b[i] = (float)(i % N);
    }
    tuned_gemm(N, N, N, 1, a, N, b, N, 0, c, N);
    printf("the last element is %g, and should be %d\n", (double)c[N * N - 1], N * (N - 1));
    return c[N * N - 1] != N * (N - 1);
}
