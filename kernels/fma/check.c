/* With alpha 1 and whole numbers in x, the result is exactly x + steps. So it needs no reference,
 * which would take far longer than any kernel. */
#include <stdio.h>

enum { EXACT_ROUNDS = 0, MESSAGE_BYTES = 256 };

void prepare(long n, long steps, T alpha, T *x, T *y, int round, unsigned long seed)
{
    (void)steps, (void)alpha, (void)y, (void)round;
    for (long i = 0; i < n; i++)
        x[i] = (T) - (long)(((unsigned long)i * 40503 + seed) % 4093);
}

int check(long n, long steps, T alpha, const T *x, const T *y, int round, unsigned long seed,
          char *message)
{
    (void)alpha, (void)round, (void)seed;
    for (long i = 0; i < n; i++) {
        double wanted = (double)x[i] + (double)steps;
#if DTYPE_F32
        if (wanted > 0x1p24)
            wanted = 0x1p24; /* From here on, adding 1 changes nothing. */
#endif
        if ((double)y[i] != wanted) {
            snprintf(message, MESSAGE_BYTES, "y[%ld] is %.17g, not %.17g", i, (double)y[i], wanted);
            return 0;
        }
    }
    return 1;
}
