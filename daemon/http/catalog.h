/* An op and a kernel as /ops and /kernels list them. The caller owns the objects. */
#ifndef HONE_HTTP_CATALOG_H
#define HONE_HTTP_CATALOG_H

#include "tuner/device/device.h"

cJSON *op_to_json(const struct op *op);
cJSON *kernel_to_json(const struct kernel *kernel, const struct devices *devices);

#endif
