/* Loads and stores of only the first `count` elements of a vector, for the ends of rows. Memory
 * beyond them is not touched, and lanes beyond them are loaded as 0. x86 has masked instructions
 * for this. They are written as inline assembly, as including immintrin.h would double the time
 * of a build. */
#pragma once

#include "vectors.h"

/* Masks count in words of four bytes, whatever the dtype. */
enum { ELEMENT_WORDS = sizeof(T) / 4 };

/* Whether `count` is known to fit in the lower half of a vector of 64 bytes. Some CPUs take two
 * cycles for an instruction on the whole vector, and one on its lower half. */
static INLINED int fits_in_half(long count)
{
#ifdef __AVX512VL__
    return VECTOR_BYTES == 64 && __builtin_constant_p(count) && 2 * count <= WIDTH;
#else
    (void)count;
    return 0;
#endif
}

static INLINED unsigned short mask_bits(long count)
{
    return (unsigned short)((1U << count * ELEMENT_WORDS) - 1);
}

static INLINED int_vector mask_lanes(long count)
{
    return lane_numbers() < (lane_int)(count * PARTS);
}

/* These two take a count of at most WIDTH, and need no branch where the CPU has masks. */
static INLINED vector load_masked(const T *from, long count)
{
    vector part = {0};
#if defined __AVX512VL__
    if (fits_in_half(count))
        __asm__("vmovups %1, %t0%{%2%}%{z%}"
                : "=v"(part)
                : "m"(*(const loose_vector *)from), "Yk"(mask_bits(count)));
    else
        __asm__("vmovups %1, %0%{%2%}%{z%}"
                : "=v"(part)
                : "m"(*(const loose_vector *)from), "Yk"(mask_bits(count)));
#elif defined __AVX__ && VECTOR_BYTES <= 32
    __asm__("vmaskmovps %1, %2, %0"
            : "=x"(part)
            : "m"(*(const loose_vector *)from), "x"(mask_lanes(count)));
#else
    if (count >= WIDTH)
        return load(from);
    UNROLLED
    for (int lane = 0; lane < LANES - PARTS; lane++)
        if (lane < count * PARTS)
            part[lane] = ((const any_real *)from)[lane];
#endif
    return part;
}

static INLINED void store_masked(T *to, vector part, long count)
{
#if defined __AVX512VL__
    if (fits_in_half(count))
        __asm__("vmovups %t1, %0%{%2%}"
                : "+m"(*(loose_vector *)to)
                : "v"(part), "Yk"(mask_bits(count)));
    else
        __asm__("vmovups %1, %0%{%2%}"
                : "+m"(*(loose_vector *)to)
                : "v"(part), "Yk"(mask_bits(count)));
#else
    /* AVX's masked store is slower than this on AMD's CPUs. */
    if (__builtin_constant_p(count)) {
        __builtin_memcpy(to, &part, (unsigned long)count * sizeof(T));
        return;
    }
    if (count >= WIDTH) {
        store(to, part);
        return;
    }
    UNROLLED
    for (int lane = 0; lane < LANES - PARTS; lane++)
        if (lane < count * PARTS)
            ((any_real *)to)[lane] = part[lane];
#endif
}

static INLINED vector load_part(const T *from, long count)
{
    return count >= WIDTH ? load(from) : load_masked(from, count);
}

static INLINED void store_part(T *to, vector part, long count)
{
    if (count >= WIDTH)
        store(to, part);
    else
        store_masked(to, part, count);
}
