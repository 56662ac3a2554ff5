/* Builds an op or a kernel before it is accepted, in each of its dtypes. None of its code is run.
 * The compilers wait for their turn on the cores, or until `stop` is set. */
#pragma once

#include "tuner/device/device.h"

bool upload_check_op(const struct device *cpu, const struct op *op, const atomic_bool *stop,
                     struct error *error);

/* Builds the kernel in its default config, for a problem on which that config is legal. */
bool upload_check_kernel(const struct device *device, const struct kernel *kernel,
                         const atomic_bool *stop, struct error *error);
