/* gemm in the terms of cuBLAS and cuBLASLt. They are column-major, so to them every matrix here is
 * its own transpose, and they are asked for C' = B' A'. */
#ifndef GEMM_CUBLAS_TERMS_H
#define GEMM_CUBLAS_TERMS_H

#include <cublas_v2.h>

#if DTYPE_F64
typedef double scale;
#define SCALE_TYPE CUDA_R_64F
#define COMPUTE_TYPE CUBLAS_COMPUTE_64F
#else
typedef float scale;
#define SCALE_TYPE CUDA_R_32F
#if DTYPE_TF32
#define COMPUTE_TYPE CUBLAS_COMPUTE_32F_FAST_TF32
#else
#define COMPUTE_TYPE CUBLAS_COMPUTE_32F
#endif
#endif

#if DTYPE_F16
#define ELEMENT_TYPE CUDA_R_16F
#elif DTYPE_BF16
#define ELEMENT_TYPE CUDA_R_16BF
#else
#define ELEMENT_TYPE SCALE_TYPE
#endif

/* `work` is this large: what NVIDIA advises for Hopper and later. */
enum { WORKSPACE_BYTES = 32 << 20 };

static const cublasOperation_t a_operation = TRANS_A ? CUBLAS_OP_T : CUBLAS_OP_N;
static const cublasOperation_t b_operation = TRANS_B ? CUBLAS_OP_T : CUBLAS_OP_N;

#endif
