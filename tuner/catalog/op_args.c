#include "tuner/catalog/op_args.h"

#include <float.h>
#include <stdlib.h>

#include "tuner/base/spelling.h"

static const char *const arg_keys[] = {
    "name",  "type",  "value", "count", "shape",  "transposed", "leading_dim", "role",
    "range", "align", "also",  "data",  "answer", "types",      "partial",     NULL};
static const char *const usual_types[] = {
    "T",        "int",       "long",       "float",   "double",   "int8_t",
    "int16_t",  "int32_t",   "int64_t",    "uint8_t", "uint16_t", "uint32_t",
    "uint64_t", "complex64", "complex128", "half",    "bfloat16", NULL};

const char *const role_names[] = {"in", "out", "inout", NULL};

static bool find_type(const struct manifest *manifest, const cJSON *json, enum type *type)
{
    struct spelling spelling = {.word = ""};
    if (!json_string(json, "type", &spelling.word, manifest->error))
        return false;
    if (type_find(spelling.word, type))
        return true;
    if (strchr(spelling.word, '*') || strstr(spelling.word, "const "))
        return fail(manifest->error, ERROR_INVALID, "type",
                    "\"type\" is an element's, so leave \"*\" and \"const\" out of \"%.64s\": a "
                    "\"shape\" makes it a buffer, and the role \"in\" makes it const",
                    spelling.word);
    spelling_offer_all(&spelling, usual_types);
    return fail_spelling(manifest->error, &spelling, "type", "type");
}

/* Reads the dtypes in which an argument is not a T, as in {"i32": "long"}. There may be none. */
static bool load_exceptions(const struct manifest *manifest, const cJSON *exceptions,
                            struct arg *arg)
{
    const cJSON *item = NULL;
    if (!manifest_object(manifest, exceptions, DTYPE_COUNT))
        return false;
    cJSON_ArrayForEach (item, exceptions) {
        enum type dtype = TYPE_F32;
        if (!dtype_find(item->string, ALL_DTYPES, "types", &dtype, manifest->error) ||
            !find_type(manifest, item, &arg->types[dtype]))
            return false;
    }
    return true;
}

static bool load_arg_type(const struct manifest *manifest, const cJSON *json,
                          const cJSON *own_types, struct arg *arg)
{
    const char *name = json_require_string(json, "type", "\"T\"", manifest->error);
    if (!name)
        return false;
    for (enum type dtype = 0; dtype < DTYPE_COUNT; dtype++)
        arg->types[dtype] = dtype;
    if (strcmp(name, "T") == 0)
        return text_copy(arg->type_name, sizeof arg->type_name, name) &&
               load_exceptions(manifest, json_member(json, "types"), arg);
    if (json_member(json, "types"))
        return fail(manifest->error, ERROR_INVALID, "types",
                    "an argument with \"types\" must have the type T");
    if ((arg->has_own_type = json_member(own_types, name) != NULL))
        return manifest_name(manifest, name, "types", arg->type_name) &&
               load_exceptions(manifest, json_member(own_types, name), arg);
    if (!find_type(manifest, json_member(json, "type"), &arg->types[0]))
        return false;
    for (enum type dtype = 1; dtype < DTYPE_COUNT; dtype++)
        arg->types[dtype] = arg->types[0];
    return text_copy(arg->type_name, sizeof arg->type_name, type_info(arg->types[0])->c_name);
}

static bool load_amount(const struct manifest *manifest, const cJSON *json, const char *field,
                        const struct scope *scope, double most, const struct expr **expr,
                        double *real)
{
    return cJSON_IsNumber(json) ? json_real(json, field, -most, most, real, manifest->error)
                                : manifest_scalar(manifest, json, field, scope, expr);
}

static bool load_range(const struct manifest *manifest, const cJSON *json,
                       const struct scope *scope, struct arg *arg)
{
    const struct expr **exprs = arg->range_exprs;
    double *ends = arg->range;
    if (!json)
        return true;
    if (arg->role != ROLE_IN && arg->role != ROLE_INOUT)
        return fail(manifest->error, ERROR_INVALID, "range",
                    "only an \"in\" or \"inout\" buffer can have a \"range\"");
    if (!cJSON_IsArray(json) || cJSON_GetArraySize(json) != 2)
        return fail_mismatch(manifest->error, json, "range", "[least, greatest]");
    arg->has_range = true;
    return load_amount(manifest, json->child, "range", scope, DBL_MAX, &exprs[0], &ends[0]) &&
           load_amount(manifest, json->child->next, "range", scope, DBL_MAX, &exprs[1], &ends[1]) &&
           (exprs[0] || exprs[1] || ends[0] <= ends[1] ||
            fail(manifest->error, ERROR_INVALID, "range",
                 "\"range\" is [least, greatest], but %g is more than %g", ends[0], ends[1]));
}

static bool load_align(const cJSON *json, struct arg *arg, struct error *error)
{
    int64_t align = 0;
    if (json && arg->role == ROLE_SCALAR)
        return fail(error, ERROR_INVALID, "align", "only a buffer can have an \"align\"");
    if (!json_integer(json, "align", 1, MAX_ALIGN, &align, error))
        return false;
    arg->align = (size_t)align;
    return (align & (align - 1)) == 0 ||
           fail(error, ERROR_INVALID, "align",
                "\"align\" must be a power of two, such as 64, not %zu", arg->align);
}

static bool load_other_values(const struct manifest *manifest, const cJSON *json, struct arg *arg)
{
    if (json && arg->role != ROLE_SCALAR)
        return fail(manifest->error, ERROR_INVALID, "also", "only a scalar can have \"also\"");
    if (!manifest_list(manifest, json, MAX_OTHER_VALUES))
        return false;
    for (const cJSON *item = json ? json->child : NULL; item; item = item->next)
        if (!json_real(item, "also", -(double)JSON_MAX_INTEGER, (double)JSON_MAX_INTEGER,
                       &arg->also[arg->also_count++], manifest->error))
            return false;
    return true;
}

/* Appends one factor of a product, in brackets unless it is a name or a number. */
static void append_factor(char *product, size_t size, const char *factor)
{
    bool is_plain = text_is_name(factor) || !factor[strspn(factor, "0123456789")];
    text_append(product, size, is_plain ? "%s%s" : "%s(%s)", *product ? " * " : "", factor);
}

/* Gives the buffer the count that its shape comes to, for the code that needs only that. */
static bool derive_count(const struct manifest *manifest, const struct scope *scope,
                         struct arg *arg)
{
    /* These are longer than any expression may be, so a text that was cut is refused. */
    char product[4096] = "", rows[4096];
    for (size_t i = 0; i < arg->axis_count; i++) {
        const char *factor = expr_text(arg->shape[i]);
        if (arg->leading_dim && i + 1 == arg->axis_count) {
            factor = expr_text(arg->leading_dim);
        } else if (arg->leading_dim && arg->transposed && i + 2 == arg->axis_count) {
            text_format(rows, sizeof rows, "(%s) if (%s) else (%s)", expr_text(arg->shape[i + 1]),
                        expr_text(arg->transposed), factor);
            factor = rows;
        }
        append_factor(product, sizeof product, factor);
    }
    arg->amount = expr_parse(manifest->arena, *product ? product : "1", scope, manifest->error);
    return arg->amount || fail_at(manifest->error, "shape");
}

static bool load_shape(const struct manifest *manifest, const cJSON *json,
                       const struct scope *scope, struct arg *arg)
{
    const cJSON *shape = json_member(json, "shape"), *axis = NULL;
    const cJSON *transposed = json_member(json, "transposed");
    const cJSON *leading_dim = json_member(json, "leading_dim");
    if (!manifest_list(manifest, shape, MAX_AXES))
        return false;
    cJSON_ArrayForEach (axis, shape)
        if (!manifest_scalar(manifest, axis, "shape", scope, &arg->shape[arg->axis_count++]))
            return false;
    const cJSON *of_matrix = transposed ? transposed : leading_dim;
    if (of_matrix && arg->axis_count < 2)
        return fail(manifest->error, ERROR_INVALID, of_matrix->string,
                    "\"%s\" needs a \"shape\" of two or more axes", of_matrix->string);
    arg->has_shape = shape != NULL;
    return manifest_scalar(manifest, transposed, "transposed", scope, &arg->transposed) &&
           manifest_scalar(manifest, leading_dim, "leading_dim", scope, &arg->leading_dim) &&
           (!shape || derive_count(manifest, scope, arg));
}

static bool load_arg(const struct manifest *manifest, const cJSON *json, const cJSON *own_types,
                     const struct scope *scope, struct arg *arg)
{
    struct error *error = manifest->error;
    if (!cJSON_IsObject(json))
        return fail_mismatch(error, json, "args", "a list of objects");
    const char *name = json_only_keys(json, arg_keys, error)
                           ? json_require_string(json, "name", "\"my_name\"", error)
                           : NULL;
    if (!name || !load_arg_type(manifest, json, own_types, arg))
        return false;
    if (!text_is_name(name)) /* No expression reads an argument, so it may be called `in`. */
        return manifest_name(manifest, name, "name", arg->name);
    text_copy(arg->name, sizeof arg->name, name);
    const cJSON *value = json_member(json, "value"), *count = json_member(json, "count");
    const cJSON *shape = json_member(json, "shape");
    if (count && shape)
        return fail(error, ERROR_INVALID, "args", "give a \"shape\" or a \"count\", not both");
    bool is_buffer = count || shape;
    if (!value != is_buffer || is_buffer == !json_member(json, "role"))
        return fail(
            error, ERROR_INVALID, "args",
            "give either a \"value\", for a scalar, or a \"role\" with a \"shape\" or a \"count\"");
    int role = ROLE_SCALAR;
    if (!json_choice(json_member(json, "role"), "role", role_names, &role, error))
        return false;
    arg->role = (enum role)role;
    return (value ? load_amount(manifest, value, "value", scope, (double)JSON_MAX_INTEGER,
                                &arg->amount, &arg->real)
                  : manifest_scalar(manifest, count, "count", scope, &arg->amount)) &&
           load_shape(manifest, json, scope, arg) &&
           load_range(manifest, json_member(json, "range"), scope, arg) &&
           json_boolean(json_member(json, "partial"), "partial", &arg->is_partial, error) &&
           load_align(json_member(json, "align"), arg, error) &&
           load_other_values(manifest, json_member(json, "also"), arg);
}

static bool has_name_of_its_own(const struct manifest *manifest, const struct op *op,
                                const struct arg *arg)
{
    bool is_taken = !op->entry && strcmp(arg->name, "work") == 0;
    for (const struct arg *earlier = op->args; earlier < arg; earlier++)
        is_taken |= strcmp(earlier->name, arg->name) == 0;
    return !is_taken ||
           fail(manifest->error, ERROR_INVALID, "args",
                "a kernel has an argument \"%s\" already: choose another name", arg->name);
}

bool op_load_args(const struct manifest *manifest, const cJSON *json, const struct scope *scope,
                  struct op *op)
{
    const cJSON *args = json_require(json, "args", "[{\"name\": \"n\", ...}]", manifest->error);
    const cJSON *own_types = json_member(json, "types");
    if (!args || !manifest_list(manifest, args, MAX_ARGS) ||
        !manifest_object(manifest, own_types, MAX_ARGS))
        return false;
    bool has_output = false;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, args) {
        struct arg *arg = &op->args[op->arg_count++];
        if (!load_arg(manifest, item, own_types, scope, arg) ||
            !has_name_of_its_own(manifest, op, arg))
            return fail_at(manifest->error, "args[%zu]", op->arg_count - 1);
        if (arg->has_range && json_member(json, "check"))
            return fail(manifest->error, ERROR_INVALID, "range",
                        "%s has a \"range\", but the op's own check fills its inputs: keep to the "
                        "range in prepare()",
                        arg->name);
        if (arg->is_partial && (arg->role != ROLE_OUT || !json_member(json, "check")))
            return fail(manifest->error, ERROR_INVALID, "partial",
                        "%s is \"partial\", which needs the role \"out\" and an op with its own "
                        "\"check\": otherwise give it the role \"inout\"",
                        arg->name);
        has_output |= arg->role == ROLE_OUT || arg->role == ROLE_INOUT;
    }
    char *text = allocated(cJSON_PrintUnformatted(args), manifest->error);
    if (!text)
        return false;
    digest_add(&op->digest, text);
    free(text);
    return has_output || fail(manifest->error, ERROR_INVALID, "args",
                              "args: with no \"out\" or \"inout\" buffer nothing can be checked");
}
