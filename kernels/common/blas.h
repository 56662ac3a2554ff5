/* For a kernel that calls OpenBLAS, BLIS or MKL, whichever its manifest links. Their functions are
 * declared here because the cblas.h on a machine may belong to another BLAS. */
#pragma once

enum {
    ROW_MAJOR = 101,
    AS_STORED = 111,
    TRANSPOSED = 112,
    UPPER_TRIANGLE = 121,
    LOWER_TRIANGLE = 122
};

#if DTYPE_F32
#define CBLAS(routine) cblas_s##routine
#elif DTYPE_F64
#define CBLAS(routine) cblas_d##routine
#elif DTYPE_C64
#define CBLAS(routine) cblas_c##routine
#else
#define CBLAS(routine) cblas_z##routine
#endif

/* CBLAS takes a complex scalar by its address. */
#if DTYPE_C64 || DTYPE_C128
typedef const T *scalar;
#define SCALAR(value) (&(value))
#else
typedef T scalar;
#define SCALAR(value) (value)
#endif

void CBLAS(gemm)(int order, int trans_a, int trans_b, int m, int n, int k, scalar alpha, const T *a,
                 int lda, const T *b, int ldb, scalar beta, T *c, int ldc);
void CBLAS(gemv)(int order, int trans, int m, int n, scalar alpha, const T *a, int lda, const T *x,
                 int x_step, scalar beta, T *y, int y_step);
void CBLAS(syrk)(int order, int triangle, int trans, int n, int k, scalar alpha, const T *a,
                 int lda, scalar beta, T *c, int ldc);
void CBLAS(copy)(int n, const T *x, int x_step, T *y, int y_step);
void CBLAS(axpby)(int n, scalar alpha, const T *x, int x_step, scalar beta, T *y, int y_step);

/* These are weak symbols, so the functions of the library that is not linked are null. */
__attribute__((weak)) int openblas_get_num_threads(void);
__attribute__((weak)) void openblas_set_num_threads(int threads);
__attribute__((weak)) long bli_thread_get_num_threads(void);
__attribute__((weak)) void bli_thread_set_num_threads(long threads);

/* Sets the library's thread count to THREADS, as OpenMP's already is. Some versions of OpenBLAS
 * hang if the two differ. */
static inline void set_library_threads(void)
{
    if (openblas_get_num_threads && openblas_get_num_threads() != THREADS)
        openblas_set_num_threads((int)THREADS);
    if (bli_thread_get_num_threads && bli_thread_get_num_threads() != THREADS)
        bli_thread_set_num_threads(THREADS);
}
