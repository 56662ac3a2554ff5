/* Whether a config can run on a GPU, judged from the compiler's report before it is launched. NVRTC
 * enforces no limits, and a failed or very slow launch costs far more than this. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/nvidia/cubin_report.h"
#include "tuner/nvidia/gpu_inventory.h"

/* Also picks the main launch, the one with the most registers, and gives its resources. */
enum launch_check launches_check(const struct gpu_limits *limits, const struct cubin_report *report,
                                 struct launches *launches, struct readings *readings,
                                 struct error *why);
