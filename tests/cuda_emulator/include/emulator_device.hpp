/* The CUDA language, for g++. It is put before every source. */
#pragma once

#include "emulator_abi.h"

#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define EMULATOR_UNCHECKED __attribute__((no_sanitize("thread"), noinline))

using size_t = unsigned long;
using ptrdiff_t = long;
using uint3 = emulator_index;
using dim3 = emulator_index;
constexpr int warpSize = 32;

namespace emulator
{
EMULATOR_UNCHECKED inline uint3 read(const uint3 &index)
{
    return index;
}
} // namespace emulator

#define threadIdx (emulator::read(emulator_position()->thread))
#define blockIdx (emulator::read(emulator_position()->block))
#define blockDim (emulator::read(emulator_position()->block_size))
#define gridDim (emulator::read(emulator_position()->grid_size))

#define EMULATOR_VECTORS(name, type)                                                               \
    struct alignas(2 * sizeof(type)) name##2                                                       \
    {                                                                                              \
        type x, y;                                                                                 \
    };                                                                                             \
    struct alignas(sizeof(type) > 4 ? 16 : 4 * sizeof(type)) name##4                               \
    {                                                                                              \
        type x, y, z, w;                                                                           \
    };                                                                                             \
    inline name##2 make_##name##2(type x, type y)                                                  \
    {                                                                                              \
        return {x, y};                                                                             \
    }                                                                                              \
    inline name##4 make_##name##4(type x, type y, type z, type w)                                  \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }
EMULATOR_VECTORS(float, float)
EMULATOR_VECTORS(double, double)
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(uint, unsigned)
EMULATOR_VECTORS(longlong, long long)

extern "C" {
int printf(const char *, ...);
void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
float fmaf(float, float, float), fminf(float, float), fmaxf(float, float), powf(float, float);
float fabsf(float), sqrtf(float), expf(float), logf(float), sinf(float), cosf(float), tanhf(float);
double fma(double, double, double), fmin(double, double), fmax(double, double), pow(double, double);
double fabs(double), sqrt(double), exp(double), log(double), sin(double), cos(double), tanh(double);
}

template <class A, class B> constexpr auto min(A a, B b)
{
    return b < a ? b : a;
}

template <class A, class B> constexpr auto max(A a, B b)
{
    return a < b ? b : a;
}

template <class V> V __ldg(const V *address)
{
    return *address;
}

inline unsigned __float_as_uint(float value)
{
    return __builtin_bit_cast(unsigned, value);
}

inline float __uint_as_float(unsigned bits)
{
    return __builtin_bit_cast(float, bits);
}

inline size_t __cvta_generic_to_shared(const void *address)
{
    return emulator_shared_offset(address);
}

inline void __trap()
{
    emulator_fault(719, "the kernel called __trap");
}

inline void __threadfence()
{
}

inline void __syncthreads(int line = __builtin_LINE())
{
    emulator_barrier(line);
}

inline void __syncwarp(unsigned mask = ~0U)
{
    emulator_warp_barrier(mask);
}

inline unsigned __ballot_sync(unsigned mask, int vote)
{
    return emulator_ballot(mask, vote);
}

namespace emulator
{
inline int lane()
{
    return int((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize);
}

/* From `position` in the caller's group of `width` lanes; from the caller if that is outside it. */
template <class V> V shuffle(unsigned mask, V value, int position, int width)
{
    unsigned long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bool inside = position >= 0 && position < width;
    bits = emulator_shuffle(mask, bits, inside ? lane() / width * width + position : lane());
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* Threads change places only where they wait, so no lock is needed. */
template <class V, class Change> EMULATOR_UNCHECKED V atomic(V *address, Change change)
{
    emulator_access(address, sizeof(V), EMULATOR_ATOMIC);
    V old = *address;
    *address = V(change(old));
    return old;
}
} // namespace emulator

template <class V> V __shfl_sync(unsigned mask, V value, int lane, int width = warpSize)
{
    return emulator::shuffle(mask, value, lane & (width - 1), width);
}

template <class V> V __shfl_up_sync(unsigned mask, V value, unsigned by, int width = warpSize)
{
    return emulator::shuffle(mask, value, emulator::lane() % width - int(by), width);
}

template <class V> V __shfl_down_sync(unsigned mask, V value, unsigned by, int width = warpSize)
{
    return emulator::shuffle(mask, value, emulator::lane() % width + int(by), width);
}

template <class V> V __shfl_xor_sync(unsigned mask, V value, int flip, int width = warpSize)
{
    return emulator::shuffle(mask, value, (emulator::lane() % width) ^ flip, width);
}

template <class V, class W> V atomicAdd(V *address, W value)
{
    return emulator::atomic(address, [=](V old) { return old + value; });
}

template <class V, class W> V atomicMax(V *address, W value)
{
    return emulator::atomic(address, [=](V old) { return max(old, value); });
}

template <class V, class W> V atomicExch(V *address, W value)
{
    return emulator::atomic(address, [=](V) { return value; });
}

template <class V, class W> V atomicCAS(V *address, W expected, W value)
{
    return emulator::atomic(address, [=](V old) { return old == V(expected) ? V(value) : old; });
}

/* What the emulated NVRTC writes into a source calls the rest. */
namespace emulator
{
template <class V> __forceinline__ emulator_operand input(V value)
{
    unsigned long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return {bits, nullptr, sizeof value};
}

template <class V> __forceinline__ emulator_operand output(V &variable)
{
    return {0, &variable, sizeof variable};
}

template <class... Operands> __forceinline__ void ptx(const char *text, Operands... operands)
{
    emulator_operand list[] = {operands..., {}};
    emulator_ptx(text, list, sizeof...(operands));
}

template <auto Kernel, class Signature = decltype(Kernel)> struct entry;

template <auto Kernel, class... Parameters> struct entry<Kernel, void (*)(Parameters...)> {
    template <class V> EMULATOR_UNCHECKED static V fetch(void *parameter)
    {
        alignas(V) char bytes[sizeof(V)]; /* A tensor map is more aligned than the driver's copy. */
        __builtin_memcpy(bytes, parameter, sizeof(V));
        return *reinterpret_cast<V *>(bytes);
    }

    template <size_t... I> EMULATOR_UNCHECKED static void call(void **parameters)
    {
        Kernel(fetch<Parameters>(parameters[I])...);
    }

    static constexpr emulator_entry describe(const char *name, long max_threads = 0, long = 0)
    {
        return {name,
                call<__integer_pack(sizeof...(Parameters))...>,
                max_threads,
                sizeof...(Parameters),
                {sizeof(Parameters)...}};
    }
};
} // namespace emulator
