/* SIMD vectors in GCC's extensions, so that one source serves SSE, AVX and NEON. A complex
 * element takes two lanes, its real part first.
 *
 * Needs VECTOR_BYTES, the size of a vector: 16, 32 or 64. */
#pragma once

#include "numbers.h"

enum {
    LANES = VECTOR_BYTES / sizeof(real),
    WIDTH = VECTOR_BYTES / sizeof(T), /* The elements in a vector. */
    LINE = 64 / sizeof(T),            /* The elements in a cache line. */
};

/* Whether a vector fits in one of x86's registers, as the inline assembly needs. It may not, if
 * a config is built for a CPU with narrower vectors than it was tuned on. The compiler then
 * splits the vectors. */
#if defined __AVX512F__ || (defined __AVX__ && VECTOR_BYTES <= 32) ||                              \
    (defined __SSE2__ && VECTOR_BYTES == 16)
#define IN_X86_REGISTER 1
#else
#define IN_X86_REGISTER 0
#endif

typedef real any_real __attribute__((may_alias));
typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef real loose_vector
    __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
/* lane_int is the integer type that is as wide as a lane. */
typedef __typeof__(_Generic((real)0, double : 0L, default : 0)) lane_int;
typedef lane_int int_vector __attribute__((vector_size(VECTOR_BYTES)));

#define UNROLLED _Pragma("GCC unroll 64")
#define ROLLED _Pragma("GCC unroll 1")
#define INLINED __attribute__((always_inline)) inline
#define SEPARATE __attribute__((noinline))

static inline vector load(const T *from)
{
    return *(const loose_vector *)from;
}

static inline void store(T *to, vector value)
{
    *(loose_vector *)to = value;
}

/* Returns x, and on x86 forces it into a register. Otherwise GCC loads a vector again for each
 * use, and reorders sums of integers. */
static INLINED vector in_register(vector x)
{
#if IN_X86_REGISTER
    __asm__ volatile("" : "+v"(x));
#endif
    return x;
}

/* On x86, keeps the register of x from being reused before this point. */
static INLINED void keep_register(vector x)
{
    (void)x;
#if IN_X86_REGISTER
    __asm__ volatile("" : : "v"(x));
#endif
}

/* A non-temporal store, to an aligned address. It bypasses the caches, so the line is not read
 * before it is written. Only x86 needs one: ARM's cores do the same by themselves for a run of
 * whole lines. */
static inline void store_past_caches(T *to, vector value)
{
#if IN_X86_REGISTER && defined __AVX__
    __asm__("vmovntps %1, %0" : "=m"(*(vector *)to) : "v"(value));
#elif IN_X86_REGISTER
    __asm__("movntps %1, %0" : "=m"(*(vector *)to) : "x"(value));
#else
    store(to, value);
#endif
}

static INLINED void store_either_way(T *to, vector value, int past_caches)
{
    if (past_caches)
        store_past_caches(to, value);
    else
        store(to, value);
}

/* Other threads may not see a thread's non-temporal stores until it has called this. */
static inline void drain_stores(void)
{
#ifdef __SSE2__
    __asm__ volatile("sfence" : : : "memory");
#endif
}

/* Prefetches `count` elements that start `distance` bytes after `from`, unless `distance` is 0.
 * The addresses need not be valid. */
static INLINED void prefetch_ahead(const T *from, int count, long distance)
{
    UNROLLED
    for (int i = 0; i < count; i += LINE)
        if (distance)
            __builtin_prefetch((const char *)(from + i) + distance);
}

/* How many elements come before the first that starts a cache line. */
static inline long before_line(const T *x)
{
    return (long)(-(unsigned long)x % 64 / sizeof(T));
}

/* Returns the vector 0, 1, 2 and so on, which the compiler makes a constant. */
static INLINED int_vector lane_numbers(void)
{
    int_vector numbers = {0};
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

/* Lane i of the result is lane sources[i] of a and b laid end to end. Clang lacks the built-in
 * function, and gets a loop. */
static INLINED vector shuffle(vector a, vector b, int_vector sources)
{
#ifdef __clang__
    vector result = a;
    for (int lane = 0; lane < LANES; lane++)
        result[lane] = (sources[lane] < LANES ? a : b)[sources[lane] % LANES];
    return result;
#else
    return __builtin_shuffle(a, b, sources);
#endif
}

/* Swaps the lanes that are `distance` apart, a power of two. */
static INLINED vector swap_lanes(vector x, int distance)
{
    return shuffle(x, x, lane_numbers() ^ distance);
}

static INLINED real sum_of_lanes(vector x)
{
    UNROLLED
    for (int level = __builtin_ctz(LANES) - 1; level >= 0; level--)
        x += swap_lanes(x, 1 << level);
    return x[0];
}

/* These two conjugate each complex element, and multiply it by i. */
static INLINED vector conjugate(vector x)
{
    return shuffle(x, -x, lane_numbers() + (lane_numbers() & 1) * LANES);
}

static INLINED vector times_i(vector x)
{
    return swap_lanes(conjugate(x), 1);
}

static INLINED vector times_vector(number factor, vector x)
{
    return PARTS == 1 ? __real__ factor * x : __real__ factor * x + __imag__ factor * times_i(x);
}
