#include "tuner/catalog/op.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "tuner/catalog/op_args.h"
#include "tuner/catalog/op_reference.h"
#include "tuner/catalog/prototype.h"

static const char *const op_keys[] = {
    "name",    "description", "aliases",   "dtypes",    "dims",     "options", "args",  "reference",
    "types",   "general",     "check",     "tolerance", "flops",    "bytes",   "files", "let",
    "$schema", "call",        "generated", "client",    "constant", NULL};
static const char *const client_keys[] = {"checked", "metric", "maximize", NULL};

/* Dims and options are fields of a request, so they cannot have the names of its other fields. The
 * last two names are variables of expressions. */
static const char *const taken_names[] = {
    "op",          "dtype",     "device",   "cache",
    "max_threads", "transfers", "shapes",   "kernels",
    "knobs",       "by",        "strategy", "budget_s",
    "max_trials",  "timeout_s", "samples",  "calls_per_sample",
    "min_time_s",  "seed",      "suite",    "wait",
    "configs",     "store",     "kernel",   "libraries",
    "exact",       "shard",     "name",     "dtype_bytes",
    "awkward",     NULL};

void op_extend_scope(const struct op *op, struct scope *scope)
{
    scope->names[scope->count++] = "dtype";
    scope->names[scope->count++] = "dtype_bytes";
    for (size_t i = 0; i < op->dim_count; i++)
        scope->names[scope->count++] = op->dims[i].name;
    for (size_t i = 0; i < op->option_count; i++)
        scope->names[scope->count++] = op->options[i].name;
}

bool op_has_variable(const struct op *op, const char *name)
{
    struct scope scope = {0};
    op_extend_scope(op, &scope);
    return text_is_among(name, scope.names + SLOT_DIMS);
}

bool op_has_one_shape(const struct op *op)
{
    bool has_one = op->has_answers;
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++)
        has_one |= *arg->data.id.hex && !arg->has_range;
    return has_one;
}

bool op_is_generic(const struct op *op)
{
    bool is_generic = false;
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++)
        is_generic |= arg->has_own_type || strcmp(arg->type_name, "T") == 0;
    return is_generic;
}

bool op_may_name_variable(const char *name)
{
    return !text_is_among(name, taken_names) && !expr_is_reserved(name);
}

static bool load_variable_name(const struct manifest *manifest, const char *text, const char *field,
                               char *name)
{
    if (text_is_among(text, taken_names))
        return fail(manifest->error, ERROR_INVALID, field,
                    "%s: \"%s\" already has a meaning in requests or expressions: choose "
                    "another name",
                    field, text);
    return manifest_name(manifest, text, field, name);
}

static bool load_option(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    struct op_option *option = &op->options[op->option_count];
    if (op_has_variable(op, json->string))
        return fail(manifest->error, ERROR_INVALID, "options", "\"%s\" is both a dim and an option",
                    json->string);
    if (strcasecmp(json->string, "T") == 0)
        return fail(manifest->error, ERROR_INVALID, "options",
                    "options: the macro T is the element type: give \"%s\" another name",
                    json->string);
    op->option_count++;
    option->is_boolean = cJSON_IsBool(json);
    option->fallback = cJSON_IsTrue(json);
    return load_variable_name(manifest, json->string, "options", option->name) &&
           (option->is_boolean || json_integer(json, json->string, INT32_MIN, INT32_MAX,
                                               &option->fallback, manifest->error));
}

static bool load_variables(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    const cJSON *dims = json_require(json, "dims", "{\"n\": null}", manifest->error);
    const cJSON *options = json_member(json, "options"), *item = NULL;
    if (!dims || !manifest_object(manifest, dims, MAX_DIMS) ||
        !manifest_object(manifest, options, MAX_OPTIONS))
        return false;
    cJSON_ArrayForEach (item, dims)
        if (!load_variable_name(manifest, item->string, "dims", op->dims[op->dim_count++].name))
            return false;
    cJSON_ArrayForEach (item, options)
        if (!load_option(manifest, item, op))
            return false;
    return true;
}

/* A default may use other dims, as long as that does not go round in a circle. */
static bool load_dim_defaults(const struct manifest *manifest, const cJSON *dims,
                              const struct scope *scope, struct op *op)
{
    for (struct dim *dim = op->dims; dim < op->dims + op->dim_count; dim++)
        if (!manifest_scalar(manifest, json_member(dims, dim->name), dim->name, scope,
                             &dim->fallback))
            return fail_at(manifest->error, "dims");
    uint64_t unknown = ((UINT64_C(1) << op->dim_count) - 1) << SLOT_DIMS;
    size_t ordered = 0;
    for (size_t pass = 0; pass < op->dim_count; pass++)
        for (size_t i = 0; i < op->dim_count; i++)
            if (unknown >> (SLOT_DIMS + i) & 1 && !(expr_slots(op->dims[i].fallback) & unknown)) {
                unknown &= ~(UINT64_C(1) << (SLOT_DIMS + i));
                op->default_order[ordered++] = i;
            }
    return !unknown ||
           fail(manifest->error, ERROR_INVALID, "dims",
                "dims: the defaults depend on each other in a circle: make one of them null");
}

static bool load_formulas(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    struct scope scope = {0};
    op_extend_scope(op, &scope);
    scope.names[scope.count++] = "awkward";
    if (!manifest_let(manifest, json, &scope))
        return false;
    for (const struct named_expr *let = scope.lets; let < scope.lets + scope.let_count; let++) {
        digest_add(&op->digest, let->name);
        digest_add(&op->digest, expr_text(let->expr));
    }
    scope.count--; /* Only the args may read `awkward`. */
    if (!load_dim_defaults(manifest, json_member(json, "dims"), &scope, op) ||
        !manifest_scalar(manifest, json_member(json, "flops"), "flops", &scope, &op->flops))
        return false;
    scope.count++;
    if (!op->is_run_by_client && !op_load_args(manifest, json, &scope, op))
        return false;
    scope.count--; /* A prototype's bytes repeat its sizes, whose faults are thus named first. */
    return manifest_scalar(manifest, json_member(json, "bytes"), "bytes", &scope, &op->bytes);
}

/* Adds what else makes a stored winner stale when it changes. The reference judged it, and made its
 * inputs. The options' defaults count, as a winner is stored without the options that had them. */
static void complete_digest(struct op *op)
{
    char text[2 * NAME_SIZE];
    text_format(text, sizeof text, "%a", op->tolerance);
    digest_add(&op->digest, op->reference ? op->reference : "");
    digest_add(&op->digest, op->check ? op->check : text);
    for (size_t i = 0; i < op->option_count; i++) {
        text_format(text, sizeof text, "%s=%lld", op->options[i].name,
                    (long long)op->options[i].fallback);
        digest_add(&op->digest, text);
    }
    for (size_t i = 0; i < op->arg_count; i++)
        for (enum type dtype = 0; op->args[i].has_own_type && dtype < DTYPE_COUNT; dtype++)
            if (dtype < TYPE_FP8 || op->dtypes >> dtype & 1) /* Stored digests have no fp8 or i8. */
                digest_add(&op->digest, type_info(op->args[i].types[dtype])->name);
}

/* An op whose trials the client runs has no arguments, and nothing to build. */
static bool load_client(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    static const char *const unfit[] = {"args", "call", "reference", "check", "general"};
    const cJSON *client = json_member(json, "client");
    struct error *error = manifest->error;
    if (!client)
        return true;
    for (size_t i = 0; i < LENGTH(unfit); i++)
        if (json_member(json, unfit[i]))
            return fail(error, ERROR_INVALID, unfit[i], "an op that the client runs has no \"%s\"",
                        unfit[i]);
    op->is_run_by_client = true;
    op->checked = "By the client that ran it.";
    if (!manifest_object(manifest, client, MAX_ARGS) ||
        !json_only_keys(client, client_keys, error) ||
        !manifest_text(manifest, client, "checked", &op->checked) ||
        !manifest_text(manifest, client, "metric", &op->metric) ||
        !json_boolean(json_member(client, "maximize"), "maximize", &op->maximizes, error))
        return fail_at(error, "client");
    digest_add_all(&op->digest, (const char *const[]){op->checked, op->maximizes ? "most" : "least",
                                                      op->metric, NULL});
    return op->metric || !op->maximizes ||
           fail(error, ERROR_INVALID, "maximize", "client: \"maximize\" needs a \"metric\"");
}

/* A constant scalar must be a dim, so that an exported file can tell the size of a packing from it.
 */
static bool load_constant(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    const char *names[MAX_ARGS + 1] = {0};
    const cJSON *list = json_member(json, "constant");
    for (size_t i = 0; i < op->arg_count; i++)
        names[i] = op->args[i].name;
    for (const cJSON *item = json_first(list); item; item = json_next(list, item)) {
        int index = 0;
        if (!json_choice(item, "constant", names, &index, manifest->error))
            return false;
        const struct arg *arg = &op->args[index];
        size_t dim = 0;
        while (dim < op->dim_count && !(arg->role == ROLE_SCALAR && arg->amount &&
                                        strcmp(expr_text(arg->amount), op->dims[dim].name) == 0))
            dim++;
        if (arg->role != ROLE_IN && dim == op->dim_count)
            return fail(manifest->error, ERROR_INVALID, "constant",
                        "constant: %s is neither an input nor a dim", arg->name);
        op->constant_args |= 1U << index;
        op->constant_dims |= dim < op->dim_count ? 1U << dim : 0;
        digest_add(&op->digest, arg->name);
    }
    return true;
}

static bool load_fields(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    struct error *error = manifest->error;
    return manifest_own_name(manifest, json, op->name) && manifest_files(manifest, json) &&
           load_client(manifest, json, op) &&
           manifest_text(manifest, json, "description", &op->description) &&
           manifest_text(manifest, json, "general", &op->general) &&
           json_boolean(json_member(json, "generated"), "generated", &op->is_generated, error) &&
           (op->aliases = manifest_texts(manifest, json, "aliases")) &&
           manifest_dtypes(manifest, json, ALL_DTYPES, &op->dtypes) &&
           load_variables(manifest, json, op) && load_formulas(manifest, json, op) &&
           load_constant(manifest, json, op) &&
           manifest_source(manifest, json, "check", &op->check) &&
           json_real(json_member(json, "tolerance"), "tolerance", 0, 1, &op->tolerance, error) &&
           (op->is_run_by_client ||
            (op_load_arrays(manifest, json, op) && op_load_reference(manifest, json, op)));
}

struct op *op_load(const struct manifest *manifest, const cJSON *json)
{
    struct error *error = manifest->error;
    struct op *op = arena_array(manifest->arena, 1, sizeof *op, error);
    if (!op || !json_only_keys(json, op_keys, error))
        return NULL;
    op->dtypes = 1U << TYPE_F32;
    op->origin = manifest->origin;
    op->tolerance = -1;
    struct prototype prototype = {0};
    cJSON *expanded = NULL;
    bool ok = !json_member(json, "call") ||
              ((json = expanded = prototype_expand(json, &prototype, error)) &&
               (op->entry = arena_text(manifest->arena, prototype.entry, error)));
    op->returns = prototype.returns;
    ok = ok && load_fields(manifest, json, op);
    cJSON_Delete(expanded);
    if (!ok)
        return NULL;
    complete_digest(op);
    return op;
}

struct signature op_signature(const struct op *op, const char *function, const char *more)
{
    struct signature signature;
    text_format(signature.text, sizeof signature.text, "%s(", function);
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++)
        text_append(signature.text, sizeof signature.text, "%s%s%s %s%s",
                    arg > op->args ? ", " : "", arg->role == ROLE_IN ? "const " : "",
                    arg->type_name, arg->role == ROLE_SCALAR ? "" : "*", arg->name);
    text_append(signature.text, sizeof signature.text, "%s)", more);
    return signature;
}
