/* The multiply-add of a tile whose sums stay in registers.
 *
 * Needs the macros of vectors.h.
 * Provides multiply_add, OPAQUE and FOR_EACH_HEIGHT. */
#pragma once

#include "partial_vectors.h"

#if DTYPE_F64 || DTYPE_C128
#define FMA "vfmadd231pd "
#else
#define FMA "vfmadd231ps "
#endif

/* Whether the compiler knows a sum to be still 0, as in a loop that is unrolled whole. A plain
 * product can then stand in for it, and no register has to be cleared. */
static INLINED int starts_sum(vector sum, int count)
{
    return __builtin_constant_p(sum[0] == 0) && sum[0] == 0 && !fits_in_half(count);
}

/* Returns sum + a * b, of which only the first `count` elements need be right. On x86 the
 * instruction is written out: left to choose among its three forms, GCC moves the sums from
 * register to register, and spills a tile that would fit. */
static INLINED vector multiply_add(vector sum, vector a, vector b, int count)
{
    if (starts_sum(sum, count))
        return in_register(a * b);
#if IN_X86_REGISTER && defined __FMA__ && !DTYPE_I32
    if (fits_in_half(count))
        __asm__ volatile(FMA "%t2, %t1, %t0" : "+v"(sum) : "v"(a), "v"(b));
    else
        __asm__ volatile(FMA "%2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return in_register(sum + a * b);
#endif
}

/* Gives x, but hides from the compiler how it was computed. Otherwise GCC keeps a pointer for
 * each address that a loop reads, and runs out of registers. */
#define OPAQUE(x)                                                                                  \
    ({                                                                                             \
        __auto_type hidden = (x);                                                                  \
        __asm__("" : "+r"(hidden));                                                                \
        hidden;                                                                                    \
    })
/* Expands a macro for each number of rows that a tile may have, where m is not a constant. */
#define FOR_EACH_HEIGHT(each)                                                                      \
    each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11)      \
        each(12) each(13) each(14) each(15)
