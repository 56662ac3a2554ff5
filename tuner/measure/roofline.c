#include "tuner/measure/roofline.h"

#include <math.h>

/* A measurement with more flops than this for each byte shows the rate of arithmetic, and any other
 * that of the memory. */
static const double arithmetic_intensity = 16;
/* Different ops at one size differ by a few bytes, so this share of a size is the same size. */
static const double same_size_share = 0.99;

static bool shows_arithmetic(const struct peak *peak)
{
    return peak->flops > arithmetic_intensity * peak->bytes;
}

double roofline_gflops(const struct roofline *roofline, enum type dtype)
{
    enum type part = dtype == TYPE_C64 ? TYPE_F32 : dtype == TYPE_C128 ? TYPE_F64 : dtype;
    double gflops = NAN;
    for (const struct peak *peak = roofline->peaks; peak < roofline->peaks + roofline->count;
         peak++)
        if (peak->dtype == part && shows_arithmetic(peak))
            gflops = fmax(gflops, peak->flops / peak->time_us / 1e3);
    return gflops;
}

/* More data is never faster to move, so the rate at the next size down bounds this one. Larger
 * sizes count too, as a small measurement may be held back by the cost of starting a call. */
double roofline_gbytes_per_s(const struct roofline *roofline, double bytes)
{
    const struct peak *end = roofline->peaks + roofline->count;
    double next_down = 0, rate = NAN;
    for (const struct peak *peak = roofline->peaks; peak < end; peak++)
        if (!shows_arithmetic(peak) && peak->bytes <= bytes)
            next_down = fmax(next_down, peak->bytes);
    for (const struct peak *peak = roofline->peaks; peak < end; peak++)
        if (!shows_arithmetic(peak) && peak->bytes >= same_size_share * next_down)
            rate = fmax(rate, peak->bytes / peak->time_us / 1e3);
    return rate;
}

bool roofline_reaches_down_to(const struct roofline *roofline, double bytes)
{
    for (const struct peak *peak = roofline->peaks; peak < roofline->peaks + roofline->count;
         peak++)
        if (!shows_arithmetic(peak) && peak->bytes <= bytes)
            return true;
    return false;
}

double roofline_time_us(const struct roofline *roofline, const struct problem *problem, bool cold,
                        double core_share)
{
    double flops = problem_flops(problem), bytes = problem_bytes(problem);
    double computing_us =
        flops > 0 ? flops / (roofline_gflops(roofline, problem->dtype) * core_share) / 1e3 : 0;
    double moving_us =
        bytes > 0 ? bytes / roofline_gbytes_per_s(roofline, cold ? (double)INFINITY : bytes) / 1e3
                  : 0;
    /* The sum is NaN if either rate is missing. */
    return computing_us + moving_us > 0 ? fmax(computing_us, moving_us) : (double)NAN;
}
