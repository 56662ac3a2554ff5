/* The runner of an op whose trials its client runs. The device's thread posts one step at a time,
 * and waits. The client fetches that over HTTP, and its next request brings the result.
 * docs/client-trials.md describes the exchange. Any thread may call these functions. */
#pragma once

#include "tuner/device/device.h"
#include "tuner/runner/runner.h"

struct client_runner;

struct step_result {
    int64_t step; /* the number of the step that it answers, or 0 for none */
    enum trial_status status;
    double figure; /* a call's time in microseconds, or the op's metric; NaN if there is none */
    const char *message;
};

/* The runner is counted: whoever creates or holds it also frees it. */
struct client_runner *client_runner_create(struct error *error);
struct client_runner *client_runner_hold(struct client_runner *runner);
void client_runner_free(struct client_runner *runner);

struct runner client_runner_interface(struct client_runner *runner, const struct device *device,
                                      const struct op *op);

/* Tells a waiting client that no more steps will come. */
void client_runner_close(struct client_runner *runner);

/* Takes the result, unless it is not that of the open step, and waits up to `wait_s` for a step
 * that has no result. Sets `*step` to its JSON, which the caller frees, or to NULL if none came. */
bool client_runner_exchange(struct client_runner *runner, const struct step_result *result,
                            double wait_s, char **step, struct error *error);
