#include "daemon/request/fields.h"

#include <sys/param.h>

static const char *const shared_keys[] = {"op",          "dtype",     "device", "cache",
                                          "max_threads", "transfers", NULL};
static const char *const cache_names[] = {"hot", "cold", NULL};

enum { MAX_KEYS = 256 };

/* Adds a name to a list that ends with NULL, unless the list has it or is full. */
static void add_key(const char *keys[MAX_KEYS + 1], const char *name)
{
    size_t i = 0;
    while (keys[i] && (*keys[i] != *name || strcmp(keys[i], name) != 0))
        i++;
    if (i < MAX_KEYS)
        keys[i] = name;
}

static void add_variables(const char *keys[MAX_KEYS + 1], const struct op *op)
{
    for (size_t i = 0; i < op->dim_count; i++)
        add_key(keys, op->dims[i].name);
    for (size_t i = 0; i < op->option_count; i++)
        add_key(keys, op->options[i].name);
}

const struct op *fields_op(const struct catalog *catalog, const cJSON *json,
                           const char *const *own_keys, struct error *error)
{
    const char *name = NULL;
    if (!json_string(json_member(json, "op"), "op", &name, error))
        return NULL;
    const struct op *op = name ? catalog_op(catalog, name, error) : NULL;
    if (name && !op)
        return NULL;
    /* With no op, look at the keys first: "op" itself may be the one that is misspelt. */
    const char *keys[MAX_KEYS + 1] = {0};
    for (const char *const *key = shared_keys; *key; key++)
        add_key(keys, *key);
    for (size_t i = 0; i < catalog->op_count; i++)
        if (!op || catalog->ops[i] == op)
            add_variables(keys, catalog->ops[i]);
    for (; *own_keys; own_keys++)
        add_key(keys, *own_keys);
    if (!json_only_keys(json, keys, error))
        return NULL;
    if (!op)
        error_set(error, ERROR_MISSING, "op",
                  "\"op\" is missing: name one, such as \"%s\"; GET /ops lists them",
                  catalog->op_count ? catalog->ops[0]->name : "my_op");
    return op;
}

bool fields_dtype(const struct op *op, const cJSON *json, enum type *dtype, struct error *error)
{
    const char *name = type_info((enum type)__builtin_ctz(op->dtypes))->name;
    return json_string(json, "dtype", &name, error) &&
           dtype_find(name, op->dtypes, "dtype", dtype, error);
}

bool fields_option(const struct op_option *option, const cJSON *json, int64_t *value,
                   struct error *error)
{
    *value = option->fallback;
    if (!option->is_boolean)
        return json_integer(json, option->name, INT32_MIN, INT32_MAX, value, error);
    bool flag = option->fallback;
    bool ok = json_boolean(json, option->name, &flag, error);
    *value = flag;
    return ok;
}

bool fields_shape(const cJSON *json, struct problem *problem, struct error *error)
{
    for (size_t i = 0; i < problem->op->dim_count; i++) {
        const char *name = problem->op->dims[i].name;
        problem->dims[i] = 0;
        if (!json_integer(json_member(json, name), name, 1, MAX_DIM, &problem->dims[i], error))
            return false;
    }
    return problem_complete(problem, error);
}

bool fields_conditions(const cJSON *json, const struct device *device,
                       struct conditions *conditions, struct error *error)
{
    *conditions = device_conditions(device);
    int cold = conditions->cold;
    int64_t max_threads = INT32_MAX;
    bool transfers = false;
    if (!json_choice(json_member(json, "cache"), "cache", cache_names, &cold, error) ||
        !json_integer(json_member(json, "max_threads"), "max_threads", 1, INT32_MAX, &max_threads,
                      error) ||
        !json_boolean(json_member(json, "transfers"), "transfers", &transfers, error))
        return false;
    /* What makes no difference on this device is dropped, so that it finds the same winner. */
    conditions->cold = cold;
    conditions->max_threads = MIN(conditions->max_threads, max_threads);
    conditions->transfers = transfers && !device->type->is_host;
    return true;
}

const struct kernel *fields_kernel(const struct catalog *catalog, const struct op *op,
                                   const cJSON *json, const char *field, struct error *error)
{
    const char *name = "";
    const struct kernel *kernel =
        json_string(json, field, &name, error) ? catalog_kernel(catalog, name, field, error) : NULL;
    if (!kernel || kernel->op == op)
        return kernel;
    error_set(error, ERROR_INVALID, field,
              "%s is a kernel of %s, not of %s: GET /kernels lists each with its op", kernel->name,
              kernel->op->name, op->name);
    return NULL;
}

bool fields_subject(const struct node *node, const struct catalog *catalog, const cJSON *json,
                    const char *const *own_keys, struct subject *subject, struct error *error)
{
    const struct op *op = fields_op(catalog, json, own_keys, error);
    enum type dtype = TYPE_F32;
    if (!op || !fields_dtype(op, json_member(json, "dtype"), &dtype, error))
        return false;
    const char *device = devices_default_for(node->devices, op)->name;
    subject->problem = problem_of(op, dtype);
    for (size_t i = 0; i < op->option_count; i++)
        if (!fields_option(&op->options[i], json_member(json, op->options[i].name),
                           &subject->problem.options[i], error))
            return false;
    return fields_shape(json, &subject->problem, error) &&
           json_string(json_member(json, "device"), "device", &device, error) &&
           (subject->device = devices_named(node->devices, device, error)) &&
           fields_conditions(json, subject->device, &subject->conditions, error);
}
