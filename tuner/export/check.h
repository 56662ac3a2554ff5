/* Exports a file only after building it with its own command, and running on it the checks that a
 * play-off's finalist must pass. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/export/export.h"

/* The first call for a file waits for the host's cpu_lock, and takes seconds. The text, or the
 * reason why it is wrong, is then kept in the build cache. A file for a GPU is only written. The
 * caller frees the text, which is NULL on failure. Any thread may call this. */
char *export_checked_source(const struct export_request *request, const struct device *device,
                            const atomic_bool *stop, struct error *error);
