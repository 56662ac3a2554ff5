/* Prints the nanoseconds of one small dgemm: the least of many batches. With an argument, it calls
 * that library's function `kernel` instead, which is the winner as exported. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

enum { N = 4, CALLS = 20000, BATCHES = 200 };

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    static _Alignas(64) double a[N * N], b[N * N], c[N * N];
    void (*kernel)(long, long, long, double, const double *, long, const double *, long, double,
                   double *, long) = NULL;
    if (argc > 1 && !(*(void **)&kernel = dlsym(dlopen(argv[1], RTLD_NOW), "kernel")))
        return 1;
    double least_ns = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = now_ns();
        for (int i = 0; kernel && i < CALLS; i++)
            kernel(N, N, N, 1, a, N, b, N, 0, c, N);
        for (int i = 0; !kernel && i < CALLS; i++)
            cblas_dgemm(101, 111, 111, N, N, N, 1, a, N, b, N, 0, c, N);
        double call_ns = (now_ns() - start_ns) / CALLS;
        least_ns = call_ns < least_ns ? call_ns : least_ns;
    }
    printf("%.2f\n", least_ns);
    return 0;
}
