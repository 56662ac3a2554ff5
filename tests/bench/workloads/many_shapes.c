/* Makes 50 small products, each as often as its argument says. */
#include <stdlib.h>

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

int main(int argc, char **argv)
{
    static double a[256], b[256], c[256];
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--)
        for (int m = 2; m < 7; m++)
            for (int n = 2; n < 7; n++)
                for (int k = 3; k < 5; k++)
                    cblas_dgemm(101, 111, 112, m, n, k, 1, a, k, b, k, 0, c, n);
    return 0;
}
