/* Streams, events and graphs. Work is done as it is enqueued, or kept if the stream is capturing.
 * The clock that events read is a model, and moves only while the device works. */
#pragma once

#include <stdint.h>

#include "tests/cuda_emulator/driver/context.h"

/* Returns the nanoseconds that it is deemed to have taken. Device memory is open while it runs. */
typedef uint64_t stream_work(void *task);

/* The task is copied. A fault in the work is reported by the next call, as a GPU's would be. */
CUresult stream_enqueue(CUstream stream, stream_work *work, void *task, size_t task_bytes);
