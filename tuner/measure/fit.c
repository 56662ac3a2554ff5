#include "tuner/measure/fit.h"

#include <math.h>

#include "tuner/base/text.h"

/* Sizes that differ by less than this share differ only by rounding. */
static const double rounding_share = 1e-9;

struct curve {
    const char *name;
    double power;
    bool times_log;
};

static const struct curve curves[] = {
    {"N", 1, false}, {"N log N", 1, true}, {"N^2", 2, false}, {"N^3", 3, false}};

static double height_of(const struct curve *curve, double size)
{
    return pow(size, curve->power) * (curve->times_log ? log2(fmax(size, 2)) : 1);
}

/* Takes the multiple of the curve that has the least squared error, if that is the best so far. */
static void try_curve(const struct curve *curve, const struct fit_point *points, size_t count,
                      struct fit *fit)
{
    double products = 0, heights = 0, mean_us = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        products += height_of(curve, points[i].size) * points[i].time_us;
        heights += pow(height_of(curve, points[i].size), 2);
        mean_us += points[i].time_us / (double)count;
    }
    double factor_us = products / heights;
    for (size_t i = 0; i < count; i++)
        squares += pow(points[i].time_us - factor_us * height_of(curve, points[i].size), 2);
    double rms = sqrt(squares / (double)count) / mean_us;
    if (rms < fit->rms)
        *fit = (struct fit){fit->exponent, curve->name, factor_us, rms};
}

static bool has_three_sizes(const struct fit_point *points, size_t count)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, points[i].size);
        most = fmax(most, points[i].size);
    }
    for (size_t i = 0; i < count; i++)
        if (points[i].size > least * (1 + rounding_share) &&
            points[i].size < most * (1 - rounding_share))
            return true;
    return false;
}

bool fit_growth(const struct fit_point *points, size_t count, struct fit *fit)
{
    if (!has_three_sizes(points, count))
        return false;
    double mean = 0, covariance = 0, variance = 0;
    for (size_t i = 0; i < count; i++)
        mean += log(points[i].size) / (double)count;
    for (size_t i = 0; i < count; i++) {
        covariance += (log(points[i].size) - mean) * log(points[i].time_us);
        variance += pow(log(points[i].size) - mean, 2);
    }
    *fit = (struct fit){.exponent = covariance / variance, .rms = INFINITY};
    for (size_t i = 0; i < LENGTH(curves); i++)
        try_curve(&curves[i], points, count, fit);
    return true;
}
