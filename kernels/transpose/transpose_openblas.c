/* OpenBLAS's omatcopy, to compete with the other kernels. */
#include "../common/blas.h"

void CBLAS(omatcopy)(int order, int trans, int m, int n, T alpha, const T *a, int lda, T *b,
                     int ldb);

void kernel(long m, long n, const T *a, long lda, T *b, long ldb, void *work)
{
    (void)work;
    set_library_threads();
    CBLAS(omatcopy)(ROW_MAJOR, TRANSPOSED, (int)m, (int)n, 1, a, (int)lda, b, (int)ldb);
}
