/* CUDA arithmetic that is written once for every dtype. */
#pragma once

/* What products are added up in. */
#if DTYPE_BYTES == 2
typedef float sum_t;
#else
typedef T sum_t;
#endif

template <class V> __device__ __forceinline__ V plus(V a, V b)
{
    return a + b;
}

template <class V> __device__ __forceinline__ V times(V a, V b)
{
    return a * b;
}

template <class V> __device__ __forceinline__ bool is_zero(V a)
{
    return a == 0;
}

#if DTYPE_I32
/* Unsigned arithmetic wraps, where signed overflow is undefined. */
__device__ __forceinline__ T plus(T a, T b)
{
    return (T)((unsigned)a + (unsigned)b);
}

__device__ __forceinline__ T times(T a, T b)
{
    return (T)((unsigned)a * (unsigned)b);
}
#endif

#if DTYPE_C64 || DTYPE_C128
__device__ __forceinline__ T plus(T a, T b)
{
    return {a.x + b.x, a.y + b.y};
}

__device__ __forceinline__ T times(T a, T b)
{
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ __forceinline__ bool is_zero(T a)
{
    return a.x == 0 && a.y == 0;
}

/* In this order it is four fused instructions, where a product and a sum would be six. */
__device__ __forceinline__ T multiply_add(T a, T b, T sum)
{
    return {sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x};
}
#else
__device__ __forceinline__ sum_t multiply_add(sum_t a, sum_t b, sum_t sum)
{
    return plus(times(a, b), sum);
}
#endif

/* As in the BLAS, a product whose alpha is 0 reads no operand: they may hold NaN, or be null. */
__device__ __forceinline__ long terms_to_read(long count, T alpha)
{
    return is_zero(sum_t(alpha)) ? 0 : count;
}
