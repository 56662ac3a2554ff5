/* How a time grows with a size. It is fitted to the logarithms, so every size counts alike. */
#ifndef HONE_FIT_H
#define HONE_FIT_H

#include <stdbool.h>
#include <stddef.h>

struct fit_point {
    double size, time_us;
};

struct fit {
    double exponent;   /* of the best power law */
    const char *big_o; /* the nearest of "N", "N log N", "N^2" and "N^3" */
    double rms;        /* of that curve's errors, each as a share of its time */
};

/* False unless there are three different sizes. */
bool fit_growth(const struct fit_point *points, size_t count, struct fit *fit);

#endif
