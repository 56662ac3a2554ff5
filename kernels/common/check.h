/* What the ops' checks share. An input is a function of its position alone, so threads can fill a
 * buffer together, and a check can make a value again without keeping it. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "numbers.h"

#if DTYPE_I32
enum { IS_INTEGER = 1, REAL_BITS = 32 };
#else
enum { IS_INTEGER = 0, REAL_BITS = sizeof(real) == 8 ? 53 : 24 }; /* The bits of a significand. */
#endif

enum {
    PARALLEL_FROM = 1 << 16, /* Arrays of more elements are filled and checked by all threads. */
    MESSAGE_BYTES = 256,
};

/* A matrix as it lies in memory, so with rows and columns swapped if it is transposed. */
struct matrix {
    T *values;
    long rows, columns, stride;
};

/* Text for a message, returned by value. */
struct shown {
    char text[80];
};

/* A check that has no memory cannot go on, and the daemon then blames the op. */
static inline void *allocate(unsigned long bytes)
{
    void *memory = malloc(bytes + 1);
    if (!memory)
        abort();
    return memory;
}

/* Hashes 32 bits. */
static inline unsigned mix(unsigned bits)
{
    bits = (bits ^ bits >> 16) * 0x7feb352dU;
    bits = (bits ^ bits >> 15) * 0x846ca68bU;
    return bits ^ bits >> 16;
}

/* Returns the start of a sequence of random bits for one row of one operand. Element i of the
 * sequence is mix(start + i). */
static inline unsigned stream(unsigned long seed, int round, int operand, long row)
{
    unsigned start = mix((unsigned)(seed ^ seed >> 32)) + (unsigned)(4 * round + operand);
    return mix(mix(start) + (unsigned)row);
}

/* An odd integer of exactly `width` bits, up to 31, with a random sign. */
static inline int odd_integer(unsigned bits, int width)
{
    int size = (int)((bits & ((1U << width) - 1)) | 1U << (width - 1) | 1);
    return bits >> 31 ? -size : size;
}

/* Returns a value between -1 and 1, or for i32 any value. */
static inline real uniform(unsigned bits)
{
    return (real)(int)bits * (IS_INTEGER ? 1 : (real)0x1p-31);
}

/* Returns a value that is never 0, and is random in all but the last `spare` bits of its
 * significand. For a real type, its magnitude is between a half and 1. */
static inline real full_width(unsigned bits, int spare)
{
    if (IS_INTEGER)
        return (real)(bits + !bits);
    if (REAL_BITS == 24)
        return (real)odd_integer(bits, 24 - spare) / (real)(1 << (24 - spare));
    int low = (int)(mix(bits) >> (9 + spare)) << spare;
    return (real)((odd_integer(bits, 30) + low * 0x1p-23) * 0x1p-30);
}

static inline struct shown show(number value)
{
    struct shown shown;
    int digits = sizeof(real) * 2 + 1;
    if (IS_INTEGER)
        snprintf(shown.text, sizeof shown.text, "%d", (int)value);
    else if (PARTS == 2 && value == value)
        snprintf(shown.text, sizeof shown.text, "%.*g%+.*gi", digits, (double)__real__ value,
                 digits, (double)__imag__ value);
    else
        snprintf(shown.text, sizeof shown.text, "%.*g%s", digits, (double)__real__ value,
                 value != value ? " (or was not written)" : "");
    return shown;
}

/* The value that is put between the rows of an output, to show a stray write. It is a half,
 * which no sum of integers can be. */
static inline T padding(void)
{
    return TO_T((real)(IS_INTEGER ? 0x5a5a5a5a : 0.5));
}

static inline void fill_padding(struct matrix x)
{
    for (long i = 0; x.stride > x.columns && i < x.rows; i++)
        for (long j = x.columns; j < x.stride; j++)
            x.values[i * x.stride + j] = padding();
}

static inline int padding_holds(struct matrix x, const char *name, char *message)
{
    for (long i = 0; x.stride > x.columns && i < x.rows; i++) {
        for (long j = x.columns; j < x.stride; j++) {
            if (number_of(x.values[i * x.stride + j]) != number_of(padding())) {
                snprintf(message, MESSAGE_BYTES, "it wrote to %s[%ld][%ld], past the %ld columns",
                         name, i, j, x.columns);
                return 0;
            }
        }
    }
    return 1;
}
