#include "tuner/catalog/draw.h"

#include <math.h>

/* Inputs with no `range` reach this size, at which expf overflows and a square still fits f16. */
static const double widest = 100;

bool operand_is_drawn(const struct operand *operand)
{
    return (operand->role == ROLE_IN || operand->role == ROLE_INOUT) && operand->count > 0 &&
           (!*operand->data.hex || operand->has_range);
}

enum draw draw_of_input(enum draw draw, const struct layout *layout, const struct operand *operand)
{
    if (draw != DRAW_OPPOSED)
        return draw;
    bool is_low = false;
    for (const struct operand *earlier = layout->operands; earlier < operand; earlier++)
        is_low ^= operand_is_drawn(earlier);
    return is_low ? DRAW_LOW : DRAW_HIGH;
}

static struct interval whole_interval(const struct operand *operand)
{
    const struct type_info *type = type_info(operand->type);
    if (operand->has_range)
        return (struct interval){operand->least, operand->greatest};
    if (type->is_integer && type->bytes <= 2)
        return (struct interval){type->least, type->greatest};
    return (struct interval){fmax(type->least, -widest), widest};
}

/* The part of the interval that is left when it shrinks towards one of its values. */
static struct interval shrink(struct interval interval, double towards, double share)
{
    towards = interval_clamp(interval, towards);
    return (struct interval){towards * (1 - share) + interval.least * share,
                             towards * (1 - share) + interval.greatest * share};
}

static struct interval interval_of(enum draw draw, const struct operand *operand)
{
    struct interval whole = whole_interval(operand);
    double timed = type_info(operand->type)->is_integer ? widest : 1;
    double nearest_to_0 = interval_clamp(whole, 0);
    switch (draw) {
    case DRAW_TIMED:
    case DRAW_ONE_CHANGED:
        return operand->has_range ? whole : (struct interval){-timed, timed};
    case DRAW_MIDDLING:
        return shrink(whole, 0, 0.15);
    case DRAW_SMALL:
        return shrink(whole, 0, 0.04);
    case DRAW_TINY:
        return shrink(whole, 0, 1e-5);
    case DRAW_UPPER_HALF:
        return shrink(whole, whole.greatest, 0.5);
    case DRAW_HIGH:
        return shrink(whole, whole.greatest, 0.01);
    case DRAW_LOW:
        return shrink(whole, whole.least, 0.01);
    case DRAW_WHOLE:
        return (struct interval){nearest_to_0 - 2, nearest_to_0 + 2};
    default:
        return whole;
    }
}

struct interval draw_interval(enum draw draw, const struct operand *operand)
{
    struct interval whole = whole_interval(operand), part = interval_of(draw, operand);
    if (type_info(operand->type)->is_integer)
        part = (struct interval){floor(part.least), ceil(part.greatest)};
    return (struct interval){interval_clamp(whole, part.least),
                             interval_clamp(whole, part.greatest)};
}
