/* Checks from the compiler's report, before any launch, whether a config can run on a GPU. NVRTC
 * enforces no limits, and a failed or very slow launch costs far more than this check. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/nvidia/cubin_report.h"
#include "tuner/nvidia/gpu_inventory.h"

/* Says in `why` what is wrong, if anything is. It also picks the main launch, which is the one with
 * the most registers, and puts its use of resources in the readings. */
enum launch_check launches_check(const struct gpu_limits *limits, const struct cubin_report *report,
                                 struct launches *launches, struct readings *readings,
                                 struct error *why);
