/* Medians and their intervals. They assume nothing of how times are distributed, as those have
 * outliers and often two modes. A series has 1 to MAX_SAMPLES values, all positive. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The range of fewer values than this holds the true median less than 95% of the time. */
enum { FEWEST_FOR_INTERVAL = 6 };

/* A median with its 95% confidence interval or, if there are too few values, with their range. */
struct estimate {
    double median, low, high;
};

/* An estimate with no interval, for a time of which nothing more is known. */
static inline struct estimate estimate_exact(double value)
{
    return (struct estimate){value, value, value};
}

struct estimate estimate_median(const double *values, size_t count);

/* The median of a[i] / b[i]. Each pair was timed at one moment, so the machine's drift cancels.
 * Under 6 pairs the interval is widened, to what a few samples on a busy machine can be off by. */
struct estimate estimate_ratio(const double *a, const double *b, size_t count);

/* The estimate with an interval at least `width` wide. Values that snap to a timer's tick can all
 * be equal, and their interval would then claim more than the timer can tell. */
struct estimate estimate_widened(struct estimate estimate, double width);

/* Half the width of the interval, as a share of the median. */
double estimate_spread(struct estimate estimate);

/* Times this close are equal for a user's purposes. */
#define TIE_MARGIN 0.02

/* Whether a ratio of times shows the first to be the faster: its interval lies below 1, and it is
 * not within TIE_MARGIN of 1. */
bool ratio_is_faster(struct estimate ratio);
