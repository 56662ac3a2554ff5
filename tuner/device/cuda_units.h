/* What is compiled for a GPU, and how: a cubin by NVRTC, or, for a kernel with no launches, a
 * shared object by the host's compiler, against the toolkit. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/nvidia/gpu_inventory.h"

/* These are the members of struct device_type. The device's details are its struct gpu. */
bool cuda_unit(const struct device *device, const struct candidate *candidate,
               const struct problem *problem, struct unit *unit, struct error *error);
bool cuda_support_unit(const struct device *device, struct unit *unit, struct error *error);
void cuda_provenance(const struct device *device, const struct kernel *kernel,
                     struct provenance *provenance);

/* Gives a device that has its details the toolkit's flags for the host's compiler, which looks in
 * `spare_headers` last of all. */
bool cuda_set_flags(struct device *device, const char *spare_headers, struct arena *arena,
                    struct error *error);
