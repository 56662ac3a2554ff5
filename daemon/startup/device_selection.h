/* Keeping to the CPUs and GPUs that the operator has given to hone. */
#pragma once

#include "daemon/core/settings.h"
#include "tuner/device/device.h"

/* Comes before any thread or child is started, as they inherit it. Fails unless it gets them all.
 */
bool device_selection_keep_cpus(const struct number_set *cpus, struct error *error);

/* Withdraws the others before they get a worker. Those that stay keep their names. One that is
 * listed and missing is only logged: a card that has failed must not keep /best from answering. */
void device_selection_keep_gpus(const struct number_set *gpus, struct devices *devices);
