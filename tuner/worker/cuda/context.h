/* The driver, stream and events with which a worker uses its GPU. They last as long as the process,
 * and all work goes on the one stream. */
#pragma once

#include "tuner/nvidia/driver.h"
#include "tuner/nvidia/monitor.h"

enum { STAGING_BYTES = 16 << 20 };

struct context {
    struct driver driver;
    struct monitor monitor;
    cuda_stream stream;
    cuda_event start, stop;
    void *staging; /* STAGING_BYTES of pinned memory */
    int device, l2_bytes, sms, sm_threads;
};

bool context_open(struct context *context, int ordinal, struct error *error);

/* Waits for all work, also that which a library put on a stream of its own. */
bool context_wait(const struct context *context, struct error *error);

/* Call this after a failure. It says whether every later call would fail too, as after an illegal
 * address. */
bool context_is_lost(const struct context *context);
