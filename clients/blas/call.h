/* A BLAS call without its data, as the program made it: what is counted, tuned and served. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum blas_routine { BLAS_GEMM, BLAS_GEMV, BLAS_SYRK };
enum blas_type { BLAS_S, BLAS_D, BLAS_C, BLAS_Z };
enum blas_interface { BLAS_FORTRAN, BLAS_C_ROW_MAJOR, BLAS_C_COLUMN_MAJOR };
enum blas_trans { BLAS_PLAIN, BLAS_TRANSPOSED, BLAS_CONJUGATED };
enum blas_triangle { BLAS_UPPER, BLAS_LOWER };
enum blas_factor { BLAS_ZERO, BLAS_ONE, BLAS_OTHER };

/* BLAS_BAD is an interface, a transpose or a triangle that is none of those. */
enum { BLAS_BAD = 3, BLAS_OPERANDS = 3, BLAS_SIZES = 6 };

/* gemv has k = 1, and its ldb and ldc are the steps of x and y. syrk has m = n and no B. Fields
 * that a routine lacks are 0. Calls are built, compared and hashed as whole words, which stay in
 * registers. */
struct blas_call {
    union {
        struct {
            int32_t m, n, k, lda, ldb, ldc;
            uint8_t routine, type, interface, trans_a, trans_b, triangle, alpha, beta;
        };
        int32_t sizes[BLAS_SIZES];
        uint64_t words[4];
    };
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the fields lie in the words' low bits first");

static inline bool blas_call_equal(const struct blas_call *a, const struct blas_call *b)
{
    return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) |
             (a->words[2] ^ b->words[2]) | (a->words[3] ^ b->words[3]));
}

static inline uint32_t blas_call_hash(const struct blas_call *call)
{
    return (uint32_t)((call->words[0] * 0x9e3779b97f4a7c15 + call->words[1] * 0xbf58476d1ce4e5b9 +
                       call->words[2] * 0x94d049bb133111eb + call->words[3] * 0xd6e8feb86659fd93) >>
                      32);
}

static inline size_t blas_type_bytes(enum blas_type type)
{
    return type == BLAS_S ? 4 : type == BLAS_Z ? 16 : 8;
}

/* An operand as it lies in memory: `lines` rows or columns of `length` elements each. A vector has
 * one element in each line. */
struct blas_operand {
    int64_t lines, length, stride;
};

static inline struct blas_operand blas_matrix(const struct blas_call *call, int64_t rows,
                                              int64_t columns, bool is_transposed, int64_t stride)
{
    return is_transposed == (call->interface == BLAS_C_ROW_MAJOR)
               ? (struct blas_operand){columns, rows, stride}
               : (struct blas_operand){rows, columns, stride};
}

/* `index` is 0 for A, 1 for B or x, and 2 for C or y. */
static inline struct blas_operand blas_operand(const struct blas_call *call, int index)
{
    if (call->routine == BLAS_GEMV && index == 0)
        return blas_matrix(call, call->m, call->n, false, call->lda);
    if (call->routine == BLAS_GEMV)
        return (struct blas_operand){(index == 1) == !call->trans_a ? call->n : call->m, 1,
                                     index == 1 ? call->ldb : call->ldc};
    if (index == 0)
        return blas_matrix(call, call->m, call->k, call->trans_a, call->lda);
    if (index == 2)
        return blas_matrix(call, call->m, call->n, false, call->ldc);
    return call->routine == BLAS_SYRK
               ? (struct blas_operand){0}
               : blas_matrix(call, call->k, call->n, call->trans_b, call->ldb);
}

/* False if the call is empty, or a BLAS would refuse it. */
static inline bool blas_call_is_valid(const struct blas_call *call)
{
    if (call->m < 1 || call->n < 1 || call->k < 1 || call->interface == BLAS_BAD ||
        call->trans_a == BLAS_BAD || call->trans_b == BLAS_BAD || call->triangle > BLAS_LOWER ||
        (call->routine == BLAS_SYRK && call->type >= BLAS_C && call->trans_a == BLAS_CONJUGATED))
        return false;
    for (int i = 0; i < BLAS_OPERANDS; i++) {
        struct blas_operand operand = blas_operand(call, i);
        if (call->routine == BLAS_GEMV && i > 0 ? !operand.stride : operand.stride < operand.length)
            return false;
    }
    return true;
}

/* "dgemm", to pass straight to printf. */
struct blas_name {
    char text[8];
};

static inline struct blas_name blas_call_name(const struct blas_call *call)
{
    const char *rest = call->routine == BLAS_GEMM   ? "gemm"
                       : call->routine == BLAS_GEMV ? "gemv"
                                                    : "syrk";
    return (struct blas_name){{"sdcz"[call->type % 4], rest[0], rest[1], rest[2], rest[3]}};
}
