/* The fields that the body of POST /bench and the query of GET /best share. A query arrives here as
 * an object of strings. */
#pragma once

#include "daemon/core/json_forms.h"
#include "daemon/core/node.h"

/* Finds the op, and refuses any key that is not a shared field, one of the op's dims and options,
 * or in `own_keys`, which ends with NULL. */
const struct op *fields_op(const struct catalog *catalog, const cJSON *json,
                           const char *const *own_keys, struct error *error);

/* `json` is one value of the field, or NULL for its default. */
bool fields_dtype(const struct op *op, const cJSON *json, enum type *dtype, struct error *error);
bool fields_option(const struct op_option *option, const cJSON *json, int64_t *value,
                   struct error *error);

/* The object's one value for each of the op's dims, or else their defaults. */
bool fields_shape(const cJSON *json, struct problem *problem, struct error *error);

bool fields_conditions(const cJSON *json, const struct device *device,
                       struct conditions *conditions, struct error *error);

/* A kernel of this op, by name. */
const struct kernel *fields_kernel(const struct catalog *catalog, const struct op *op,
                                   const cJSON *json, const char *field, struct error *error);

/* All the shared fields, with one value each. */
bool fields_subject(const struct node *node, const struct catalog *catalog, const cJSON *json,
                    const char *const *own_keys, struct subject *subject, struct error *error);
