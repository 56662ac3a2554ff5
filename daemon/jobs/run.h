/* A job's work on one device: its problems there, one after another, with every trial and result
 * put in the store as it comes. It reads the job from the store, and so goes on from where an
 * earlier daemon left off. One thread uses it at a time. */
#pragma once

#include "daemon/core/node.h"
#include "tuner/runner/runner.h"

struct run;

struct run *run_begin(const struct node *node, const struct catalog *catalog, int64_t job_id,
                      const struct device *device, struct runner runner, const atomic_bool *stop,
                      struct error *error);

enum run_state { RUN_GOES_ON, RUN_FINISHED, RUN_FAILED };

/* Works for a fraction of a second, or for as long as one trial or one play-off takes. On the
 * CPU it first waits for other devices' compilers, and keeps them off meanwhile. */
enum run_state run_take_turn(struct run *run, struct error *error);

/* Once `stop` is set: stores what was found for the problem in hand. It does not use the device. */
bool run_abandon(struct run *run, struct error *error);

void run_free(struct run *run);
