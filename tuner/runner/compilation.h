/* The building of some candidates and of their op's check, for a device. For the CPU it is done by
 * the caller, whose turn on the cores it is. For any other device it goes on in a thread of its
 * own, once that has the host's CPU lock. A candidate that does not compile gets that as its
 * verdict, but if the op's check does not, the compilation fails. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/runner/runner.h"

struct compilation *compilation_start(const struct device *device, const struct problem *problem,
                                      const struct trial *trials, size_t count,
                                      struct error *error);

/* Waits for a compilation, gives the same trials their verdicts, and frees it. A build that has
 * begun goes on past the deadline, unless it is cancelled: the next problem would only begin it
 * again. */
bool compilation_finish(struct compilation *compilation, struct trial *trials,
                        const struct deadline *deadline, struct build_times *times,
                        struct error *error);

/* Stops a compilation, and frees it. Any thread may call this. */
void compilation_drop(struct compilation *compilation);

/* Starts a compilation and finishes it. */
bool compilation_run(const struct device *device, const struct problem *problem,
                     struct trial *trials, size_t count, const struct deadline *deadline,
                     struct error *error);
