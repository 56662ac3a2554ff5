#include "tuner/measure/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/measure/sample.h"

/* One pair of samples on a busy machine can be off by this share. More pairs soon shrink that. */
static const double error_of_one_pair = 0.25;
/* A 95% interval misses the true median this often at each end. */
static const double tail_chance = 0.025;

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* How many values lie outside the interval at each end. The number of values below the true median
 * is binomial, and this is the most that leaves at most 2.5% in its tail. */
static size_t values_outside(size_t count)
{
    double n = (double)count, log_chance = -n * M_LN2, tail = exp(log_chance);
    size_t outside = 0;
    for (;; outside++) {
        log_chance += log((n - (double)outside) / (double)(outside + 1));
        tail += exp(log_chance);
        if (tail > tail_chance)
            return outside;
    }
}

static struct estimate sort_and_estimate(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    size_t outside = values_outside(count);
    return (struct estimate){(values[(count - 1) / 2] + values[count / 2]) / 2, values[outside],
                             values[count - 1 - outside]};
}

struct estimate estimate_median(const double *values, size_t count)
{
    double copy[MAX_SAMPLES];
    return sort_and_estimate(memcpy(copy, values, count * sizeof *values), count);
}

struct estimate estimate_ratio(const double *a, const double *b, size_t count)
{
    double ratios[MAX_SAMPLES];
    if (count == 0)
        return (struct estimate){1, 0, INFINITY};
    for (size_t i = 0; i < count; i++)
        ratios[i] = a[i] / b[i];
    struct estimate ratio = sort_and_estimate(ratios, count);
    if (count < FEWEST_FOR_INTERVAL) {
        double margin = 1 + error_of_one_pair / (double)(count * count);
        ratio.low /= margin;
        ratio.high *= margin;
    }
    return ratio;
}

struct estimate estimate_widened(struct estimate estimate, double width)
{
    if (estimate.high - estimate.low >= width)
        return estimate;
    double low = fmin(estimate.low, fmax(estimate.median - width / 2, estimate.high - width));
    low = fmax(low, 0);
    return (struct estimate){estimate.median, low, fmax(estimate.high, low + width)};
}

double estimate_spread(struct estimate estimate)
{
    return (estimate.high - estimate.low) / 2 / estimate.median;
}

bool ratio_is_faster(struct estimate ratio)
{
    return ratio.high < 1 && ratio.median < 1 / (1 + TIE_MARGIN);
}
