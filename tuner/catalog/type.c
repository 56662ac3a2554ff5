#include "tuner/catalog/type.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "tuner/base/spelling.h"
#include "tuner/base/text.h"

#define HALVES(...) __VA_ARGS__
#include "tuner/catalog/halves.inc"

/* TF32 is off by some 3e-4, so the tolerance for single precision does not let it pass. */
static const struct type_info types[TYPE_COUNT] = {
    [TYPE_F32] = {"f32", "float", 4, false, 2e-5, -FLT_MAX, FLT_MAX, FLT_MIN},
    [TYPE_F64] = {"f64", "double", 8, false, 1e-12, -DBL_MAX, DBL_MAX, DBL_MIN},
    [TYPE_C64] = {"c64", "float _Complex", 8, false, 2e-5, -FLT_MAX, FLT_MAX, FLT_MIN},
    [TYPE_C128] = {"c128", "double _Complex", 16, false, 1e-12, -DBL_MAX, DBL_MAX, DBL_MIN},
    [TYPE_I32] = {"i32", "int", 4, true, 0, INT32_MIN, INT32_MAX, 0},
    [TYPE_TF32] = {"tf32", "float", 4, false, 4e-3, -FLT_MAX, FLT_MAX, FLT_MIN},
    [TYPE_F16] = {"f16", "struct hone_f16", 2, false, 2e-3, -65504, 65504, 0x1p-14},
    [TYPE_BF16] = {"bf16", "struct hone_bf16", 2, false, 1.6e-2, -0x1.fep127, 0x1.fep127, FLT_MIN},
    [TYPE_FP8] = {"fp8", "struct hone_fp8", 1, false, 0.25, -448, 448, 0x1p-6},
    [TYPE_I8] = {"i8", "signed char", 1, true, 0, INT8_MIN, INT8_MAX, 0},
    [TYPE_I16] = {"i16", "short", 2, true, 0, INT16_MIN, INT16_MAX, 0},
    [TYPE_I64] = {"i64", "long", 8, true, 0, -0x1p63, 0x1p63, 0},
    [TYPE_U8] = {"u8", "unsigned char", 1, true, 0, 0, UINT8_MAX, 0},
    [TYPE_U16] = {"u16", "unsigned short", 2, true, 0, 0, UINT16_MAX, 0},
    [TYPE_U32] = {"u32", "unsigned int", 4, true, 0, 0, UINT32_MAX, 0},
    [TYPE_U64] = {"u64", "unsigned long", 8, true, 0, 0, 0x1p64, 0},
};

/* These are the other names of each type, beside its own and C's. */
static const char *const spellings[TYPE_COUNT][4] = {
    [TYPE_F32] = {"float32", "fp32", "single"},
    [TYPE_F64] = {"float64", "fp64"},
    [TYPE_C64] = {"complex64"},
    [TYPE_C128] = {"complex128"},
    [TYPE_I32] = {"int32", "int32_t"},
    [TYPE_TF32] = {"tfloat32", "tensorfloat32"},
    [TYPE_F16] = {"float16", "fp16", "half"},
    [TYPE_BF16] = {"bfloat16"},
    [TYPE_FP8] = {"e4m3", "float8_e4m3fn"},
    [TYPE_I8] = {"int8", "int8_t"},
    [TYPE_I16] = {"int16", "int16_t"},
    [TYPE_I64] = {"int64", "int64_t"},
    [TYPE_U8] = {"uint8", "uint8_t"},
    [TYPE_U16] = {"uint16", "uint16_t"},
    [TYPE_U32] = {"uint32", "uint32_t", "unsigned"},
    [TYPE_U64] = {"uint64", "uint64_t", "size_t"},
};

const struct type_info *type_info(enum type type)
{
    return &types[type];
}

bool type_find(const char *name, enum type *type)
{
    for (enum type each = 0; each < TYPE_COUNT; each++) {
        bool is_it =
            strcasecmp(types[each].name, name) == 0 || strcasecmp(types[each].c_name, name) == 0;
        for (const char *const *spelling = spellings[each]; !is_it && *spelling; spelling++)
            is_it = strcasecmp(*spelling, name) == 0;
        if (is_it) {
            *type = each;
            return true;
        }
    }
    return false;
}

bool dtype_find(const char *name, unsigned allowed, const char *field, enum type *dtype,
                struct error *error)
{
    bool known = type_find(name, dtype);
    if (known && allowed >> *dtype & 1)
        return true;
    struct spelling spelling = {.word = name};
    for (enum type each = 0; each < DTYPE_COUNT; each++)
        if (allowed >> each & 1)
            spelling_offer(&spelling, types[each].name);
    if (known)
        return fail(error, ERROR_INVALID, field, "the op has no dtype %s: choose from %s",
                    types[*dtype].name, spelling.known);
    return fail_spelling(error, &spelling, field, "dtype");
}

bool type_holds(enum type type, double value)
{
    const struct type_info *info = &types[type];
    return value >= info->least && value <= info->greatest &&
           (!info->is_integer || value == rint(value));
}

double complex type_load(enum type type, const void *items, size_t index)
{
    switch (type) {
    case TYPE_F32:
    case TYPE_TF32:
        return ((const float *)items)[index];
    case TYPE_F16:
        return hone_from_f16(((const struct hone_f16 *)items)[index]);
    case TYPE_BF16:
        return hone_from_bf16(((const struct hone_bf16 *)items)[index]);
    case TYPE_FP8:
        return hone_from_fp8(((const struct hone_fp8 *)items)[index]);
    case TYPE_F64:
        return ((const double *)items)[index];
    case TYPE_C64:
        return ((const float complex *)items)[index];
    case TYPE_C128:
        return ((const double complex *)items)[index];
    case TYPE_I8:
        return ((const int8_t *)items)[index];
    case TYPE_I16:
        return ((const int16_t *)items)[index];
    case TYPE_I32:
        return ((const int32_t *)items)[index];
    case TYPE_I64:
        return (double)((const int64_t *)items)[index];
    case TYPE_U8:
        return ((const uint8_t *)items)[index];
    case TYPE_U16:
        return ((const uint16_t *)items)[index];
    case TYPE_U32:
        return ((const uint32_t *)items)[index];
    default:
        return (double)((const uint64_t *)items)[index];
    }
}

/* The greatest values of the 64-bit types round up to powers of two as doubles. */
static uint64_t integer_bits(enum type type, double value)
{
    if (value < 0x1p63)
        return (uint64_t)(int64_t)value;
    return type == TYPE_I64 ? INT64_MAX : value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

void type_store(enum type type, void *items, size_t index, double complex value)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes are stored");
    if (type == TYPE_F32 || type == TYPE_TF32)
        ((float *)items)[index] = (float)creal(value);
    else if (type == TYPE_F16)
        ((struct hone_f16 *)items)[index] = hone_to_f16((float)creal(value));
    else if (type == TYPE_BF16)
        ((struct hone_bf16 *)items)[index] = hone_to_bf16((float)creal(value));
    else if (type == TYPE_FP8)
        ((struct hone_fp8 *)items)[index] = hone_to_fp8((float)creal(value));
    else if (type == TYPE_F64)
        ((double *)items)[index] = creal(value);
    else if (type == TYPE_C64)
        ((float complex *)items)[index] = (float complex)value;
    else if (type == TYPE_C128)
        ((double complex *)items)[index] = value;
    else
        memcpy((char *)items + index * types[type].bytes,
               &(uint64_t){integer_bits(type, creal(value))}, types[type].bytes);
}
