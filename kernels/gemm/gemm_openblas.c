/* OpenBLAS, as a rival. Its functions are declared here because the cblas.h on a machine may belong
 * to another BLAS. */
enum { ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };

#if DTYPE_F32
#define cblas_gemm cblas_sgemm
#else
#define cblas_gemm cblas_dgemm
#endif

void cblas_gemm(int order, int trans_a, int trans_b, int m, int n, int k, T alpha, const T *a,
                int lda, const T *b, int ldb, T beta, T *c, int ldc);
int openblas_get_num_threads(void);
void openblas_set_num_threads(int threads);

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    /* OpenMP's count is THREADS already. Some versions hang if the two counts differ. */
    if (openblas_get_num_threads() != THREADS)
        openblas_set_num_threads((int)THREADS);
    cblas_gemm(ROW_MAJOR, TRANS_A ? TRANSPOSED : AS_STORED, TRANS_B ? TRANSPOSED : AS_STORED,
               (int)m, (int)n, (int)k, alpha, a, (int)lda, b, (int)ldb, beta, c, (int)ldc);
}
