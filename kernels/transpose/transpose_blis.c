/* BLIS's copym into a matrix with its strides swapped, to compete with the other kernels. The
 * values of its constants differ between versions, so they come from its own header. */
#include <blis.h>

#if DTYPE_F32
#define copym bli_scopym
#else
#define copym bli_dcopym
#endif

void kernel(long m, long n, const T *a, long lda, T *b, long ldb, void *work)
{
    (void)work;
    if (bli_thread_get_num_threads() != THREADS)
        bli_thread_set_num_threads(THREADS);
    copym(0, BLIS_NONUNIT_DIAG, BLIS_DENSE, BLIS_NO_TRANSPOSE, m, n, (T *)a, lda, 1, b, 1, ldb);
}
