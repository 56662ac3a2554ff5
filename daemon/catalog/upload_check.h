/* Builds an op or a kernel before it is accepted, in each of its dtypes. None of its code is run.
 * The compilers wait for their turn on the cores, or until `stop` is set. */
#pragma once

#include "tuner/device/device.h"

bool inspect_op(const struct device *cpu, const struct op *op, const atomic_bool *stop,
                struct error *error);

/* In its default config, on a problem for which that is legal. */
bool inspect_kernel(const struct device *device, const struct kernel *kernel,
                    const atomic_bool *stop, struct error *error);
