/* In linear only W has the dtype, and all arithmetic is in f32. So this header makes T stand for
 * float, for the headers that follow it.
 *
 * Provides `weight`, which is the type of W, with weight_value and weight_of, and HAS_SCALE. */
#pragma once

typedef T weight;

#if DTYPE_I8
#define HAS_SCALE 1
#else
#define HAS_SCALE 0
#endif

static inline float weight_value(weight stored)
{
    return (float)FROM_T(stored);
}

static inline weight weight_of(float value)
{
    return TO_T(value);
}

#undef T
#undef FROM_T
#undef TO_T
#define T float
#define FROM_T(x) (x)
#define TO_T(x) ((float)(x))
