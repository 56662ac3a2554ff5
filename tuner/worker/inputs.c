#include "tuner/worker/inputs.h"

#include <math.h>

#include "tuner/base/rng.h"

enum { PARALLEL_FROM = 1 << 16, MIXED_BINADES = 16 };

static bool is_complex(enum type type)
{
    return type == TYPE_C64 || type == TYPE_C128;
}

static double rounded(enum type type, double value)
{
    double complex item;
    type_store(type, &item, 0, value);
    return creal(type_load(type, &item, 0));
}

/* The value of the type that is nearest to one end of an interval, and not outside it. */
static double rounded_inwards(enum type type, double end, double other_end)
{
    double value = rounded(type, end);
    for (int bits = 60; bits > 0 && (value - end) * (other_end - end) < 0; bits--)
        value = rounded(type, end + copysign(ldexp(end, -bits), other_end - end));
    return value;
}

/* Its ends are values of the type, so no value between them is rounded to one outside. */
static struct interval stored_interval(const struct operand *operand, enum draw draw)
{
    struct interval ends = draw_interval(draw, operand);
    return (struct interval){rounded_inwards(operand->type, ends.least, ends.greatest),
                             rounded_inwards(operand->type, ends.greatest, ends.least)};
}

static double draw_one(struct rng *rng, struct interval ends, enum draw draw, bool is_integer)
{
    bool is_whole = is_integer || draw == DRAW_WHOLE;
    double share = rng_real(rng);
    double value = ends.least * (1 - share) + (ends.greatest + is_whole) * share;
    if (draw == DRAW_MIXED) {
        double nearest_to_0 = interval_clamp(ends, 0);
        value = nearest_to_0 + (value - nearest_to_0) * exp2(-MIXED_BINADES * rng_real(rng));
    }
    return interval_clamp(ends, is_whole ? floor(value) : value);
}

static size_t random_index(struct rng *rng, size_t count)
{
    return (size_t)(rng_next(rng) % count);
}

/* Kernels go wrong at the ends of their buffers, and a maximum shows that only if it lies there. So
 * the draws take turns to put the greatest value last and first. A search that starts from the
 * value 0 and the index 0 is wrong only if all values have one sign and the one nearest to 0 is not
 * first, so DRAW_HIGH ends with its least and DRAW_LOW with its greatest. */
static void reach_the_ends(const struct operand *operand, void *items, enum draw draw,
                           struct interval ends, struct rng *rng)
{
    size_t count = operand->count - operand->padding,
           of_greatest = draw % 2 == DRAW_LOW % 2 ? count - 1 : 0;
    size_t of_least = count - 1 - of_greatest;
    if (draw <= DRAW_ONE_CHANGED) {
        of_greatest = random_index(rng, count);
        of_least = (of_greatest + 1 + random_index(rng, count - 1)) % count;
    }
    type_store(operand->type, items, of_least, ends.least);
    type_store(operand->type, items, of_greatest, ends.greatest);
}

/* Gives the element whichever end of the timed values is farther from it. */
static void replace(const struct operand *operand, void *items, size_t index, struct interval ends)
{
    double value = creal(type_load(operand->type, items, index));
    type_store(operand->type, items, index,
               value - ends.least < ends.greatest - value ? ends.greatest : ends.least);
}

void inputs_draw(const struct operand *operand, void *items, enum draw draw, uint64_t seed)
{
    enum type type = operand->type;
    bool is_integer = type_info(type)->is_integer, has_two_parts = is_complex(type);
    struct interval ends = stored_interval(operand, draw);
    /* The ends stand clear of the other values here. If they were within a rounding error of them,
     * any index would pass for that of the greatest. */
    bool is_narrow = !is_integer && (draw == DRAW_HIGH || draw == DRAW_LOW);
    double margin = is_narrow ? ends.greatest / 32 - ends.least / 32 : 0;
    struct interval inner = {ends.least + margin, ends.greatest - margin};
    struct rng streams = {seed + (draw == DRAW_ONE_CHANGED ? 0 : (uint64_t)draw << 48)};
    uint64_t stream = rng_next(&streams);
    /* In parallel, so that each page is first touched by a thread that will use it. */
#pragma omp parallel for schedule(static) if (operand->count > PARALLEL_FROM)
    for (size_t i = 0; i < operand->count; i++) {
        struct rng rng = {stream + i};
        double real = draw_one(&rng, inner, draw, is_integer);
        type_store(
            type, items, i,
            __builtin_complex(real, has_two_parts ? draw_one(&rng, ends, draw, false) : 0.0));
    }
    if (operand->count > operand->padding + 1 && (operand->has_range || draw > DRAW_ONE_CHANGED))
        reach_the_ends(operand, items, draw, ends, &streams);
    else if (operand->count == 1 && (draw == DRAW_HIGH || draw == DRAW_LOW))
        type_store(type, items, 0, draw == DRAW_HIGH ? ends.greatest : ends.least);
    if (draw == DRAW_ONE_CHANGED && operand->count > 0)
        replace(operand, items, random_index(&streams, operand->count), ends);
}

/* Its size is from a half to 1, and its sign is random. */
static double random_step(struct rng *rng)
{
    double step = rng_real(rng) - 0.5;
    return step + copysign(0.5, step);
}

void inputs_perturb(const struct operand *operand, void *items, double share, uint64_t seed)
{
    const struct type_info *type = type_info(operand->type);
    struct interval ends = operand->has_range ? stored_interval(operand, DRAW_WIDE)
                                              : (struct interval){type->least, type->greatest};
    struct rng rng = {seed};
    for (size_t i = 0; i < operand->count; i++) {
        double complex value = type_load(operand->type, items, i);
        double real = creal(value) * (1 + share * random_step(&rng));
        double imaginary = cimag(value) * (1 + share * random_step(&rng));
        if (isfinite(real) && isfinite(imaginary))
            type_store(
                operand->type, items, i,
                __builtin_complex(interval_clamp(ends, real), interval_clamp(ends, imaginary)));
    }
}

void inputs_shift(const struct operand *operand, void *items, double share)
{
    struct interval timed = draw_interval(DRAW_TIMED, operand);
    struct interval ends = stored_interval(operand, DRAW_WIDE);
    double step = share * fmax(fabs(timed.least), fabs(timed.greatest));
    for (size_t i = 0; i < operand->count; i++) {
        double complex value = type_load(operand->type, items, i);
        if (value != 0)
            type_store(operand->type, items, i,
                       __builtin_complex(interval_clamp(ends, creal(value) + step), cimag(value)));
    }
}

void inputs_replace_some(const struct operand *operand, void *items, size_t period, uint64_t seed)
{
    struct interval ends = stored_interval(operand, DRAW_TIMED);
    struct rng rng = {seed};
    for (size_t covered = 0; covered < operand->count; covered += period)
        replace(operand, items, random_index(&rng, operand->count), ends);
}
