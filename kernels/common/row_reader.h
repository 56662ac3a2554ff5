/* Reads a row that starts anywhere by aligned loads, and shifts its elements into place. A load
 * that straddles two cache lines costs as much as two, and with vectors as wide as a line, all do.
 * AVX-512 makes the shift in one instruction. */
#pragma once

#include "vectors.h"

struct row_reader {
    const any_real *ahead; /* The first aligned address after the row's start. */
    vector held;           /* The vector that was loaded last. */
    int_vector lanes;      /* Which lanes of `held` and the next load make a vector of the row. */
};

static inline int rows_are_aligned(const T *a, long lda)
{
    return ((unsigned long)a | (unsigned long)lda * sizeof(T)) % VECTOR_BYTES == 0;
}

static INLINED struct row_reader start_reading(const T *row)
{
    lane_int offset = (lane_int)((unsigned long)row % VECTOR_BYTES / sizeof(real));
    vector first = load(row);
    return (struct row_reader){(const any_real *)row + LANES - offset,
                               shuffle(first, first, (lane_numbers() - offset) & (LANES - 1)),
                               lane_numbers() + offset};
}

/* Returns the vector at element j of the row. Calls must take j = 0, WIDTH, 2 * WIDTH and so on,
 * and the row must have a whole vector more after this one. */
static INLINED vector read_at(struct row_reader *reader, long j)
{
    vector before = reader->held;
    reader->held = in_register(load((const T *)reader->ahead + j));
    return shuffle(before, reader->held, reader->lanes);
}
