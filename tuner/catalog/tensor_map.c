#include "tuner/catalog/tensor_map.h"

#include <inttypes.h>

#include "tuner/base/spelling.h"
#include "tuner/catalog/facts.h"

enum { TMA_ALIGNMENT = 16, MAX_BOX_SIDE = 256 };

static const char *const map_keys[] = {"tensor_map", "box", "swizzle", NULL};

static bool find_buffer(struct tensor_map_rule *rule, const cJSON *json, struct error *error)
{
    const struct op *op = rule->op;
    struct spelling spelling = {.word = json_require_string(json, "tensor_map", "\"a\"", error)};
    if (!spelling.word)
        return false;
    for (rule->arg = 0; rule->arg < op->arg_count; rule->arg++) {
        if (op->args[rule->arg].role == ROLE_SCALAR)
            continue;
        if (strcmp(op->args[rule->arg].name, spelling.word) == 0)
            return true;
        spelling_offer(&spelling, op->args[rule->arg].name);
    }
    return fail_spelling(error, &spelling, "tensor_map", "buffer");
}

bool tensor_map_load(struct tensor_map_rule *rule, const struct manifest *manifest,
                     const cJSON *json, const struct op *op, const struct scope *scope)
{
    struct error *error = manifest->error;
    rule->op = op;
    if (!json_only_keys(json, map_keys, error) || !find_buffer(rule, json, error))
        return false;
    const struct arg *arg = &op->args[rule->arg];
    if (!arg->has_shape || arg->axis_count < 1 || arg->axis_count > MAX_MAP_AXES)
        return fail(error, ERROR_INVALID, "tensor_map",
                    "a tensor map needs the op to give %s a \"shape\" of 1 to %d axes", arg->name,
                    MAX_MAP_AXES);
    if (arg->align < TMA_ALIGNMENT)
        return fail(error, ERROR_INVALID, "tensor_map",
                    "a tensor map needs the op to give %s an \"align\" of at least %d", arg->name,
                    TMA_ALIGNMENT);
    for (enum type dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (op->dtypes >> dtype & 1 && arg->types[dtype] == TYPE_C128)
            return fail(error, ERROR_INVALID, "tensor_map",
                        "%s may be c128, and a tensor map's elements have at most 8 bytes",
                        arg->name);
    const cJSON *box = json_require(json, "box", "[64, 32]", error);
    if (!box)
        return false;
    if (!cJSON_IsArray(box) || json_count(box) != arg->axis_count)
        return fail(error, ERROR_INVALID, "box",
                    "\"box\" must be a list with a size for each of the %zu axes of %s",
                    arg->axis_count, arg->name);
    const struct expr **side = rule->box;
    for (const cJSON *item = box->child; item; item = item->next)
        if (!manifest_scalar(manifest, item, "box", scope, side++))
            return false;
    return manifest_scalar(manifest, json_member(json, "swizzle"), "swizzle", scope,
                           &rule->swizzle_bytes);
}

/* The op's expressions see the problem's variables, and then `awkward`. */
static bool find_row_length(const struct op *op, const struct arg *arg, const struct value *slots,
                            bool awkward, int64_t *length, struct error *error)
{
    struct value own[MAX_VARIABLES];
    int64_t transposed = 0;
    memcpy(own, slots + FACT_COUNT, op_slot_count(op) * sizeof *own);
    own[op_slot_count(op)] = (struct value){.number = awkward};
    return expr_integer(arg->transposed, own, &transposed, error) &&
           expr_integer(arg->leading_dim ? arg->leading_dim
                                         : arg->shape[arg->axis_count - (transposed ? 2 : 1)],
                        own, length, error);
}

bool tensor_map_apply(const struct tensor_map_rule *rule, const struct value *slots,
                      struct tensor_map *map, struct error *error)
{
    const struct arg *arg = &rule->op->args[rule->arg];
    enum type dtype = TYPE_F32;
    type_find(slots[FACT_COUNT + SLOT_DTYPE].name, &dtype);
    *map = (struct tensor_map){rule->arg, arg->axis_count,
                               .element_bytes = (int64_t)type_info(arg->types[dtype])->bytes};
    for (size_t i = 0; i < arg->axis_count; i++)
        if (!expr_integer(rule->box[i], slots, &map->box[i], error))
            return false;
    for (size_t i = 0; arg->axis_count > 1 && i < LENGTH(map->row_bytes); i++) {
        int64_t length = 0;
        if (!find_row_length(rule->op, arg, slots, i, &length, error))
            return false;
        if (__builtin_mul_overflow(length, map->element_bytes, &map->row_bytes[i]))
            return fail(error, ERROR_LIMIT, NULL, "the rows of %s are too long", arg->name);
    }
    return expr_integer(rule->swizzle_bytes, slots, &map->swizzle_bytes, error);
}

bool tensor_map_is_within_limits(const struct tensor_map *map, struct error *why)
{
    int64_t swizzle = map->swizzle_bytes;
    for (size_t i = 0; i < map->axis_count; i++)
        if (map->box[i] < 1 || map->box[i] > MAX_BOX_SIDE)
            return fail(why, ERROR_LIMIT, NULL,
                        "a tensor map's box has a side of %" PRId64 ", and TMA takes 1 to %d",
                        map->box[i], MAX_BOX_SIDE);
    if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
        return fail(why, ERROR_LIMIT, NULL,
                    "a tensor map's swizzle is %" PRId64 ", and TMA takes 0, 32, 64 or 128 bytes",
                    swizzle);
    int64_t width_bytes = map->box[map->axis_count - 1] * map->element_bytes;
    if (width_bytes % TMA_ALIGNMENT != 0 || (swizzle && width_bytes > swizzle))
        return fail(why, ERROR_LIMIT, NULL,
                    "a tensor map's box is %" PRId64 " bytes wide, and TMA takes a multiple of %d "
                    "that is no wider than the swizzle, if there is one",
                    width_bytes, TMA_ALIGNMENT);
    for (size_t i = 0; i < LENGTH(map->row_bytes); i++)
        if (map->row_bytes[i] % TMA_ALIGNMENT != 0)
            return fail(why, ERROR_LIMIT, NULL,
                        "a tensor map's rows are %" PRId64 " bytes apart%s, and TMA takes a "
                        "multiple of %d",
                        map->row_bytes[i], i ? " with the op's awkward arguments" : "",
                        TMA_ALIGNMENT);
    return true;
}
