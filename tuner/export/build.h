/* Runs the host's compiler, confined, on an exported file for the CPU. The caller must hold the
 * host's cpu_lock. A file that does not compile is an ERROR_INVALID. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/export/bundle.h"

/* Adds to the key what decides the build besides its text: the compiler, and the headers and
 * libraries of the kernels. It compiles nothing, so the caller need not hold the lock. */
bool export_build_key(const struct bundle *bundle, const struct device *device, struct digest *key,
                      struct error *error);

/* Builds the text with its stated command, and gives the library's path in PATH_MAX bytes. */
bool export_build(const struct bundle *bundle, const char *text, const struct device *device,
                  const struct deadline *deadline, char *library, struct error *error);

/* Sets `least_cpu` in each part that does not compile for every CPU of the architecture. */
bool export_find_least_cpus(struct bundle *bundle, const struct device *device,
                            const struct deadline *deadline, struct error *error);
