/* The runner of a real device: it builds with the host's builder, and runs candidates in a worker
 * process, which it replaces whenever one fails. One thread uses it, and that thread must outlive
 * it. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/runner/runner.h"

struct device_runner;

/* Starts the first worker, and returns NULL if it cannot. The device must outlive the runner. */
struct device_runner *device_runner_create(const struct device *device, struct error *error);
void device_runner_free(struct device_runner *runner);

struct runner device_runner_interface(struct device_runner *runner);

/* Gives large buffers back, and has a worker ready for the next job. Call it when idle. */
void device_runner_rest(struct device_runner *runner);

/* Ends the worker, and so gives the device up. The next job starts another. */
void device_runner_release(struct device_runner *runner);

/* Any thread may call these. The pid is 0 while there is no worker. */
int device_runner_pid(const struct device_runner *runner);
int64_t device_runner_restarts(const struct device_runner *runner);
