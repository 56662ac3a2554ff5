/* The least time that a problem could take on a device, going by the fastest rates that have been
 * measured there: of arithmetic in its dtype, and of moving as much data as it does. */
#pragma once

#include "tuner/catalog/problem.h"

enum { MAX_PEAKS = 64 };

/* One measurement, with all the cores and hot caches. */
struct peak {
    enum type dtype;
    double flops, bytes, time_us; /* of one call */
};

struct roofline {
    struct peak peaks[MAX_PEAKS];
    size_t count;
};

/* The rate of arithmetic, or NaN if it has not been measured. A complex type has the rate of its
 * parts. */
double roofline_gflops(const struct roofline *roofline, enum type dtype);

/* The bandwidth for data of this size, which decides the cache that holds it. Give INFINITY for the
 * memory's own. It is NaN if it has not been measured. */
double roofline_gbytes_per_s(const struct roofline *roofline, double bytes);

/* `core_share` is the part of the device that the problem may use. NaN if a rate is missing. */
double roofline_time_us(const struct roofline *roofline, const struct problem *problem, bool cold,
                        double core_share);

/* Whether a bandwidth was measured at this size or below. If none was, the data may fit a faster
 * cache than any that was measured. */
bool roofline_reaches_down_to(const struct roofline *roofline, double bytes);
