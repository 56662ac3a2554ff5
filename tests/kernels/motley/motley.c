/* Something of everything, for reports and the dashboard. By the clock a call takes TILE * n
 * microseconds, and a quarter more for each further lane. FLAW 1 is wrong, 2 crashes, and 3 does
 * not compile, with a message that would be markup in a page and a formula in a spreadsheet. */
#include <omp.h>
#include <stdlib.h>

#if FLAW == 3
#error <img src=x onerror="document.title='broken into'">;=1+2,"quoted"
#error and it has a second line
#endif

void kernel(long n, const T *a, T *b, void *work)
{
    (void)work;
    double until_s = omp_get_wtime() + (double)(TILE * n * (3 + LANES)) * 0.25e-6;
    for (long i = 0; i < n; i++)
        b[i] = a[i] + (FLAW == 1);
    if (FLAW == 2)
        abort();
    while (omp_get_wtime() < until_s)
        continue;
}
