/* Checks copy, scale, add and triad. Each output is rounded at most once, so it has one right value
 * even on reals of full width, and the inputs that are timed serve as the exact ones. */
#pragma once

#include "check.h"

enum { EXACT_ROUNDS = 0 };

static void fill_vector(long n, T *x, unsigned start, int spare_bits)
{
#pragma omp parallel for schedule(static) if (n > PARALLEL_FROM)
    for (long i = 0; i < n; i++)
        x[i] = TO_T(full_width(mix(start + (unsigned)i), spare_bits));
}

/* Whether out = p a + q b. */
static int is_combination(long n, number p, const T *a, number q, const T *b, const T *out,
                          const char *name, char *message)
{
    unsigned wrong = 0;
#pragma omp parallel for schedule(static) reduction(+ : wrong) if (n > PARALLEL_FROM)
    for (long i = 0; i < n; i++)
        wrong += number_of(out[i]) != p * a[i] + q * b[i];
    if (wrong == 0)
        return 1;
    long i = 0;
    while (number_of(out[i]) == p * a[i] + q * b[i])
        i++;
    snprintf(message, MESSAGE_BYTES, "%s[%ld] is %s, not %s; %u of %ld elements differ", name, i,
             show(out[i]).text, show(p * a[i] + q * b[i]).text, wrong, n);
    return 0;
}
