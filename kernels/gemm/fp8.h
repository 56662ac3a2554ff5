/* In fp8 only A and B are fp8, and alpha, beta and C are bf16. The reference and the check then
 * work in bf16, which holds every fp8 value. So this header makes T stand for bf16, and the file
 * that includes it must pop that macro at its end. In every dtype, `factor` is the type of A and B.
 */
#pragma once

typedef T factor;

#if DTYPE_FP8
#pragma push_macro("T")
#undef T
#undef FROM_T
#undef TO_T
#undef DTYPE_BYTES
#define T struct hone_bf16
#define FROM_T hone_from_bf16
#define TO_T hone_to_bf16
#define DTYPE_BYTES 2
#define WIDEN(x) hone_to_bf16(hone_from_fp8(x))
#else
#define WIDEN(x) (x)
#endif
