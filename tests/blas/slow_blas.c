/* A BLAS that any winner beats: the one at the path NETLIB, after a wait. It presents itself as
 * OpenBLAS, on OpenMP's threads or, if SLOW_BLAS_POOL is in the environment, with its own pool. */
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

typedef void *word;

/* The tests read these. */
_Atomic int slow_blas_calls, slow_blas_pool_runs;

static void *find_and_wait(const char *name, long m)
{
    slow_blas_calls++;
    usleep(m > 100 ? 20000 : 200);
    return dlsym(dlopen(NETLIB, RTLD_NOW | RTLD_DEEPBIND), name);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists.
#define FORWARD(name, m, parameters, arguments)                                                    \
    void name parameters;                                                                          \
    void name parameters                                                                           \
    {                                                                                              \
        ((__typeof__(name) *)find_and_wait(#name, m)) arguments;                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)

FORWARD(dgemm_, 0,
        (word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,
         word l, word m),
        (a, b, c, d, e, f, g, h, i, j, k, l, m))
FORWARD(dsyrk_, 0, (word a, word b, word c, word d, word e, word f, word g, word h, word i, word j),
        (a, b, c, d, e, f, g, h, i, j))
FORWARD(cblas_dgemm, m,
        (int a, int b, int c, int m, int n, int k, double d, word e, int f, word g, int h, double i,
         word j, int l),
        (a, b, c, m, n, k, d, e, f, g, h, i, j, l))
FORWARD(cblas_zgemm, m,
        (int a, int b, int c, int m, int n, int k, word d, word e, int f, word g, int h, word i,
         word j, int l),
        (a, b, c, m, n, k, d, e, f, g, h, i, j, l))
FORWARD(cblas_sgemv, m,
        (int a, int b, int m, int n, float c, word d, int e, word f, int g, float h, word i, int j),
        (a, b, m, n, c, d, e, f, g, h, i, j))

int openblas_get_parallel(void)
{
    return getenv("SLOW_BLAS_POOL") ? 1 : 2;
}

int openblas_get_num_threads(void)
{
    return omp_get_max_threads();
}

const char *openblas_get_config(void)
{
    return getenv("OPENBLAS_CORETYPE") ? getenv("OPENBLAS_CORETYPE") : "usual";
}

int gotoblas_pthread(int threads, void *(*function)(void *), char *arguments, int stride)
{
    pthread_t others[threads];
    slow_blas_pool_runs++;
    for (int i = 1; i < threads; i++)
        pthread_create(&others[i], NULL, function, arguments + i * stride);
    function(arguments);
    for (int i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    return 0;
}
