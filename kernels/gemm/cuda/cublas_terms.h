/* gemm in the terms of cuBLAS and cuBLASLt. They are column-major, so to them every matrix here is
 * its own transpose, and they are asked for C' = B' A'. */
#ifndef GEMM_CUBLAS_TERMS_H
#define GEMM_CUBLAS_TERMS_H

#include "../../common/cublas_types.h"

#if DTYPE_C128
typedef T scale;
#define SCALE_TYPE CUDA_C_64F
#define COMPUTE_TYPE CUBLAS_COMPUTE_64F
#elif DTYPE_C64
typedef T scale;
#define SCALE_TYPE CUDA_C_32F
#define COMPUTE_TYPE CUBLAS_COMPUTE_32F
#elif DTYPE_F64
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
#elif DTYPE_FP8
#define ELEMENT_TYPE CUDA_R_8F_E4M3
#else
#define ELEMENT_TYPE SCALE_TYPE
#endif

/* This is the type of alpha, beta and C. */
#if DTYPE_FP8
typedef struct hone_bf16 output;
#define OUTPUT_TYPE CUDA_R_16BF
#define FROM_OUTPUT hone_from_bf16
#else
typedef T output;
#define OUTPUT_TYPE ELEMENT_TYPE
#define FROM_OUTPUT FROM_T
#endif

static const cublasOperation_t a_operation = TRANS_A ? CUBLAS_OP_T : CUBLAS_OP_N;
static const cublasOperation_t b_operation = TRANS_B ? CUBLAS_OP_T : CUBLAS_OP_N;

#endif
