/* The building of some candidates and of their op's check, for a device. For the CPU it is done by
 * the caller, whose turn on the cores it is. For any other device it goes on in a thread of its
 * own, once the host's gate lets it. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/runner/runner.h"

struct compilation *compilation_start(const struct device *device, const struct problem *problem,
                                      const struct trial *trials, size_t count,
                                      struct error *error);

/* Waits for it, gives the same orders their verdicts, and frees it. A build that has begun
 * goes on past the deadline, unless it is cancelled: the next problem would only begin it again. */
bool compilation_finish(struct compilation *compilation, struct trial *trials,
                        const struct deadline *deadline, struct build_times *times,
                        struct error *error);

/* Stops it, and frees it. Any thread may call this. */
void compilation_drop(struct compilation *compilation);

/* Starts and finishes. */
bool compilation_run(const struct device *device, const struct problem *problem,
                     struct trial *trials, size_t count, const struct deadline *deadline,
                     struct error *error);
