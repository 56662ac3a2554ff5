/* Reads an op's arguments: their types, shapes, ranges and alignments. */
#pragma once

#include "tuner/catalog/op.h"

/* Reads "args" and "types", whose expressions may use the scope, and adds them to the op's digest.
 */
bool op_load_args(const struct manifest *manifest, const cJSON *json, const struct scope *scope,
                  struct op *op);
