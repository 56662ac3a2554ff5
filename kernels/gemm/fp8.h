/* In fp8 only A and B are fp8, and alpha, beta and C are bf16. The reference and the check then
 * work in bf16, which holds every fp8 value, so this header makes T stand for bf16.
 *
 * Needs:
 *   DTYPE_FP8  If it is 1, the including file must end with #pragma pop_macro("T").
 * Provides `factor`, which is the type of A and B, and WIDEN, which makes a T of one. */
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
