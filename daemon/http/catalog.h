/* An op and a kernel as /ops and /kernels list them. The caller owns the objects. */
#pragma once

#include "tuner/device/device.h"

cJSON *op_to_json(const struct op *op);
cJSON *kernel_to_json(const struct kernel *kernel, const struct devices *devices);
