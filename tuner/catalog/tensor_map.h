/* A launch's argument that describes one of the op's buffers to TMA, the copy engine that came with
 * sm_90. The kernel gets it as a CUtensorMap. Its axes are the buffer's, as they lie in memory. */
#pragma once

#include "tuner/catalog/op.h"

enum { MAX_MAP_AXES = 5 };

struct tensor_map_rule {
    const struct op *op;
    size_t arg;
    const struct expr *box[MAX_MAP_AXES]; /* one for each of the buffer's axes, in C's order */
    const struct expr *swizzle_bytes;     /* NULL for none */
};

/* What a rule comes to for one config on one problem. */
struct tensor_map {
    size_t arg, axis_count;
    int64_t box[MAX_MAP_AXES], swizzle_bytes, element_bytes;
    /* The distance between rows, when timed and in a finalist's checks. 0 if there is one axis. */
    int64_t row_bytes[2];
};

/* Reads an object such as {"tensor_map": "a", "box": [64, 32], "swizzle": 128}. */
bool tensor_map_load(struct tensor_map_rule *rule, const struct manifest *manifest,
                     const cJSON *json, const struct op *op, const struct scope *scope);

/* `slots` are a kernel's. */
bool tensor_map_apply(const struct tensor_map_rule *rule, const struct value *slots,
                      struct tensor_map *map, struct error *error);

bool tensor_map_is_within_limits(const struct tensor_map *map, struct error *why);

/* Returns the CUtensorMapDataType with which TMA copies elements of this type unchanged. A type
 * that TMA can add has a code of its own, and any other is moved as an unsigned integer. */
static inline unsigned tensor_map_data_type(enum type type)
{
    static const unsigned by_bytes[] = {[1] = 0, [2] = 1, [4] = 2, [8] = 4};
    static const unsigned by_type[TYPE_COUNT] = {
        [TYPE_I32] = 3,  [TYPE_I64] = 5, [TYPE_F16] = 6, [TYPE_F32] = 7,
        [TYPE_TF32] = 7, [TYPE_F64] = 8, [TYPE_BF16] = 9};
    return by_type[type] ? by_type[type] : by_bytes[type_info(type)->bytes];
}

/* Returns the CUtensorMapSwizzle for a swizzle of 0, 32, 64 or 128 bytes. */
static inline unsigned tensor_map_swizzle(int64_t swizzle_bytes)
{
    return swizzle_bytes == 128 ? 3 : (unsigned)(swizzle_bytes / 32);
}
