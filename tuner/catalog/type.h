/* The types of an op's arguments. Some of them are dtypes: what `T` can stand for. */
#pragma once

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

#include "tuner/base/error.h"

enum type {
    TYPE_F32,
    TYPE_F64,
    TYPE_C64,
    TYPE_C128,
    TYPE_I32,
    TYPE_TF32, /* stored as f32, and multiplied with 11 bits of each factor */
    TYPE_F16,
    TYPE_BF16,
    TYPE_FP8, /* e4m3, which has no infinities */
    TYPE_I8,
    DTYPE_COUNT, /* the types before this are the dtypes */
    TYPE_I16 = DTYPE_COUNT,
    TYPE_I64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_COUNT,
};

struct type_info {
    const char *name;
    const char *c_name;
    size_t bytes;
    bool is_integer;
    double tolerance;       /* the default, as a share of an output element's size */
    double least, greatest; /* of its finite values, or of those of a complex type's parts */
    double least_normal;    /* the smallest size that keeps the full precision */
};

const struct type_info *type_info(enum type type);

/* Finds a type by any of its spellings, in any letter case. */
bool type_find(const char *name, enum type *type);

/* Finds one of the dtypes in `allowed`, which has a bit for each. */
bool dtype_find(const char *name, unsigned allowed, const char *field, enum type *dtype,
                struct error *error);

#define ALL_DTYPES ((1U << DTYPE_COUNT) - 1)
#define GPU_DTYPES (1U << TYPE_TF32 | 1U << TYPE_F16 | 1U << TYPE_BF16 | 1U << TYPE_FP8)

/* Whether it is a value of the type, but for a real type's rounding. */
bool type_holds(enum type type, double value);

/* These read and write item `index` of an array of the type. Storing to a real type drops the
 * imaginary part. Storing to an integer type drops the fraction too, and wraps. */
double complex type_load(enum type type, const void *items, size_t index);
void type_store(enum type type, void *items, size_t index, double complex value);
