/* Device memory. Its pages are shut except while the device works, so host code that follows a
 * device pointer crashes, as it does with a GPU. */
#pragma once

#include "tests/cuda_emulator/machine/machine.h"

/* Whether the bytes lie within one allocation, or one variable of a module. While the device
 * works, this also opens that allocation's pages. */
bool memory_holds(const void *address, size_t bytes);

void memory_set_working(bool is_working);

/* A module's variable becomes a target for copies, until the image that holds it is unloaded. */
bool memory_add_variable(struct range variable);
void memory_remove_variables(struct range image);
