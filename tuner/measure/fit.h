/* How a time grows with a size. The exponent is fitted to the logarithms, so every size counts
 * alike. The curve is fitted to the times themselves, so the large sizes decide it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct fit_point {
    double size, time_us;
};

struct fit {
    double exponent;   /* of the best power law */
    const char *big_o; /* the nearest of "N", "N log N", "N^2" and "N^3" */
    double factor_us;  /* by which that curve is multiplied */
    double rms;        /* of that curve's errors, as a share of the mean time */
};

/* False unless there are three different sizes. */
bool fit_growth(const struct fit_point *points, size_t count, struct fit *fit);
