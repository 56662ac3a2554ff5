/* The headers in pip's CUDA runtime wheel include this file, which comes in another wheel that
 * PyTorch does not install. If the real one is absent, this gives C for the host what they need. */
#pragma once

#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __host__
#define __device__
#define __device_builtin__
#define __cudart_builtin__
#define CUDARTAPI
#define CUDARTAPI_CDECL
