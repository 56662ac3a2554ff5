/* Keeping to the CPUs and GPUs that the operator has given to hone. */
#pragma once

#include "daemon/core/settings.h"
#include "tuner/device/device.h"

/* Call this before starting any thread or child, as they inherit the affinity. It fails unless
 * every listed CPU is available.
 */
bool device_selection_keep_cpus(const struct number_set *cpus, struct error *error);

/* Withdraws the GPUs that are not listed, before they get a worker. Those that stay keep their
 * names. One that is listed and missing is only logged: a card that has failed must not keep /best
 * from answering. */
void device_selection_keep_gpus(const struct number_set *gpus, struct devices *devices);
