/* Reads NumPy's .npy files of numbers, in any byte order and layout. */
#pragma once

#include "tuner/catalog/layout.h"

/* What a file's header says. */
struct npy {
    enum type type;
    bool is_swapped, is_by_columns;
    size_t shape[MAX_AXES], axis_count, count;
};

/* Fails unless the file is whole, and holds numbers of a type that hone has. Messages do not name
 * the file. */
bool npy_read_header(const char *path, struct npy *npy, struct error *error);

/* Fails with ERROR_INVALID, and says what to change, unless the file could be the buffer. Where
 * either has one axis, only their counts must agree. */
bool npy_fits(const struct npy *npy, const struct operand *operand, struct error *error);

/* Reads the values into the buffer's `items`, in C's order and the machine's byte order. */
bool npy_load(const char *path, const struct operand *operand, void *items, struct error *error);
