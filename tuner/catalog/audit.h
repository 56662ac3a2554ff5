/* Finds the mistakes in a kernel that show only once its whole manifest has been read. */
#pragma once

#include "tuner/catalog/kernel.h"

/* Fails for a knob that nothing uses, for two things with one macro, and for constraints that no
 * config can meet, whatever the problem and the device. */
bool audit_kernel(const struct kernel *kernel, struct error *error);
