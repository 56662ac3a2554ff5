/* The names under which devices' winners and peaks are stored. */
#pragma once

#include "daemon/store/store.h"
#include "tuner/device/device.h"

/* Moves what version 0.1 stored for this CPU to its identity. Where a key has winners under
 * both names, those under the old one stay there. Call it before any winner is read. */
bool store_adopt_former_names(struct store *store, const struct device *device,
                              struct error *error);
