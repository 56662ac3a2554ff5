/* Time for which a hypervisor ran something else on this machine's cores. The scheduler's own
 * figures do not show it, and Linux counts it only in ticks, so it cannot judge a single sample. */
#pragma once

#include <sched.h>

/* Returns the seconds stolen since boot, as the mean over `cpus`, from a file in the form of
 * /proc/stat. Returns 0 if that is unknown. */
double steal_read_s(const char *path, const cpu_set_t *cpus);
