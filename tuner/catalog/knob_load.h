/* Reads the fields of a kernel's manifest that make up its space of configs. */
#pragma once

#include "tuner/catalog/kernel.h"

/* Reads "let", "knobs", "default", "runtime", "constraints" and "hints", and adds the knobs to the
 * scope. The kernel's source and flags must have been read. */
bool kernel_load_knobs(const struct manifest *manifest, const cJSON *json, struct scope *scope,
                       struct kernel *kernel);

/* Returns the knob, or NULL with an error for `field` that offers the nearest spelling. */
struct knob *kernel_knob_named(const struct manifest *manifest, struct kernel *kernel,
                               const char *name, const char *field);
