/* The values that random inputs take, and where their buffers lie, in a check of a kernel. */
#pragma once

#include "tuner/catalog/layout.h"

/* A draw is one way to fill the inputs of an op with no check of its own. An input's whole interval
 * is its `range`. Without one, it is the whole type for integers of 8 and 16 bits, and -100 to 100
 * for other types. */
enum draw {
    DRAW_TIMED,       /* The `range`. With none, -1 to 1 for reals and -100 to 100 for integers. */
    DRAW_ONE_CHANGED, /* The timed values, but for one element of each buffer. */
    DRAW_WIDE,        /* The whole interval. */
    DRAW_MIDDLING,    /* These three are parts of the interval, around its value nearest to 0. */
    DRAW_SMALL,
    DRAW_TINY,
    DRAW_UPPER_HALF,
    DRAW_HIGH,    /* The highest hundredth of the interval. */
    DRAW_LOW,     /* The lowest hundredth. */
    DRAW_MIXED,   /* Sizes that differ by up to 2^16 from one element to the next. */
    DRAW_WHOLE,   /* Whole numbers from -2 to 2, whose sums are exact in any order. */
    DRAW_OPPOSED, /* The inputs take DRAW_HIGH and DRAW_LOW in turn, so products are negative. */
    DRAW_COUNT,
};

/* Whether the argument is a buffer that starts with random values. */
bool operand_is_drawn(const struct operand *operand);

/* Returns the draw that one of the layout's arguments takes. It is never DRAW_OPPOSED. */
enum draw draw_of_input(enum draw draw, const struct layout *layout, const struct operand *operand);

struct interval {
    double least, greatest;
};

static inline double interval_clamp(struct interval interval, double value)
{
    return value < interval.least      ? interval.least
           : value > interval.greatest ? interval.greatest
                                       : value;
}

/* Returns the ends of the values that an input has in a draw. */
struct interval draw_interval(enum draw draw, const struct operand *operand);

/* Where each buffer lies in memory. */
enum position {
    POSITION_ALIGNED,    /* It starts on a page boundary, as it does when it is timed. */
    POSITION_MISALIGNED, /* It has the alignment that the op promises, and no more. */
    POSITION_PAGE_END,   /* It ends just before a page that cannot be read. */
    POSITION_PAGE_START, /* It starts just after such a page. */
};
