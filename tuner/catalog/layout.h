/* The arguments of one call, with every size and value worked out. The daemon makes a layout from a
 * problem (see problem.h), and it is all that a worker knows of that problem. */
#pragma once

#include "tuner/catalog/op.h"

/* The data cache is in this folder, beside the modules. */
#define DATA_FOLDER "data"

/* One argument of a call. */
struct operand {
    char name[NAME_SIZE];
    enum type type;
    enum role role;
    size_t count; /* A buffer has this many elements, with the padding of its rows. */
    /* These are its axes as they lie in memory. A buffer with only a count has one. */
    size_t shape[MAX_AXES], axis_count;
    size_t padding; /* These elements follow each row, and are no part of the array. */
    size_t align;   /* the bytes to which callers align a buffer; at least an element's */
    bool has_range;
    double least, greatest; /* of an input with a range */
    /* These name files in the data cache, unless they are empty. */
    struct digest data, answer;
    double value;    /* of a scalar */
    int64_t integer; /* of a scalar of an integer type, with the bits that `value` lacks */
};

static inline bool operand_is_output(const struct operand *operand)
{
    return operand->role == ROLE_OUT || operand->role == ROLE_INOUT;
}

/* Whether the element at this offset in the buffer lies between two rows. */
bool operand_is_padding(const struct operand *operand, size_t offset);

/* Names the element at this offset by its indices, as in "c[2][5]". It may be out of bounds. */
struct label operand_element(const struct operand *operand, ptrdiff_t offset);

/* The arguments of a call. It holds no pointers, so it can be sent to a worker. */
struct layout {
    struct operand operands[MAX_ARGS];
    size_t count;
};

double layout_bytes(const struct layout *layout);

/* Counts the copies that a worker keeps too: an inout buffer's starting values and, if
 * `with_expected`, the reference's result for each output. */
double layout_held_bytes(const struct layout *layout, bool with_expected);
