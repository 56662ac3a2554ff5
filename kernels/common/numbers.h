/* Arithmetic that is written once for every dtype.
 *
 * A `number` is what elements are computed in: T itself, but unsigned for i32, which makes it wrap,
 * and float for the types of two bytes. It has PARTS parts of type `real`. */
#pragma once

#if DTYPE_C64 || DTYPE_C128
typedef T number;
typedef __typeof__(__real__(T){0}) real;
#define PARTS 2
#elif DTYPE_I32
typedef unsigned number, real;
#define PARTS 1
#else
typedef __typeof__(FROM_T((T){0})) number, real;
#define PARTS 1
#endif

static inline number number_of(T element)
{
    return (number)FROM_T(element);
}

/* Makes a number from its real and imaginary parts. A real dtype ignores the second. */
static inline number from_parts(real first, real imaginary)
{
#if PARTS == 2
    return __builtin_complex(first, imaginary);
#else
    (void)imaginary;
    return first;
#endif
}

/* Returns a * b. C's own complex product recovers infinities from NaN, in a library call that
 * stops vectorisation. No BLAS does that, so this does not either. */
static inline number times(number a, number b)
{
    if (PARTS == 1)
        return a * b;
    return from_parts(__real__ a * __real__ b - __imag__ a * __imag__ b,
                      __real__ a * __imag__ b + __imag__ a * __real__ b);
}

/* Returns beta times the output. With beta 0 the output is not read, as it may hold NaN. */
static inline number scaled(T beta, const T *output)
{
    return number_of(beta) == 0 ? 0 : times(number_of(beta), number_of(*output));
}

/* output = alpha sum + beta output */
static inline void update(T *output, T alpha, number sum, T beta)
{
    *output = TO_T(times(number_of(alpha), sum) + scaled(beta, output));
}

static inline long min_long(long a, long b)
{
    return a < b ? a : b;
}

static inline long ceil_div(long a, long b)
{
    return (a + b - 1) / b;
}

static inline long round_up(long a, long unit)
{
    return ceil_div(a, unit) * unit;
}
