/* cuBLAS's names for the dtype. It is column-major, so to it each matrix here is its own
 * transpose. */
#pragma once

#include <cublas_v2.h>

/* ROUTINE(gemv) is cublasSgemv, and so on. `element` is cuBLAS's name for T. */
#if DTYPE_C128
#define ROUTINE(name) cublasZ##name
typedef cuDoubleComplex element;
#elif DTYPE_C64
#define ROUTINE(name) cublasC##name
typedef cuComplex element;
#elif DTYPE_F64
#define ROUTINE(name) cublasD##name
typedef double element;
#else
#define ROUTINE(name) cublasS##name
typedef float element;
#endif

/* `work` is this large: what NVIDIA advises for Hopper and later. */
enum { WORKSPACE_BYTES = 32 << 20 };
