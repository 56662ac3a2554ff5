/* An exported file that has been built with its own command, and has passed a finalist's checks. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/export/export.h"

/* The first call for a file waits for a turn on the host's cores, and takes seconds. The text, or
 * the reason why it is wrong, is then kept in the cache of builds. A file for a GPU is only
 * written. The caller frees the text. Any thread may call this. */
char *export_checked_source(const struct export_request *request, const struct device *device,
                            const atomic_bool *stop, struct error *error);
