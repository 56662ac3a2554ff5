/* Reads what says that an op's results are right: its reference, and the user's own arrays. Both
 * functions need the op's arguments to have been read. */
#pragma once

#include "tuner/catalog/op.h"

/* Reads each argument's "data" and "answer". */
bool op_load_arrays(const struct manifest *manifest, const cJSON *json, struct op *op);

/* Reads "reference", if it is there: a file's name, or an object with a manifest's fields. */
bool op_load_reference(const struct manifest *manifest, const cJSON *json, struct op *op);
