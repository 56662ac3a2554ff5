/* The primary contexts, and the checks with which each of the driver's functions begins. A process
 * uses the driver from one thread at a time. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* Returns from the calling function unless the result is success. */
#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        CUresult result_ = (call);                                                                 \
        if (result_ != CUDA_SUCCESS)                                                               \
            return result_;                                                                        \
    } while (0)

/* Each writes the call to the trace. The first needs cuInit and a device that exists; the second a
 * current context that no fault has killed. */
CUresult device_enter(const char *function, CUdevice device);
CUresult context_enter(const char *function, size_t bytes);

/* NULL if the thread has none. */
/* Adds a line to the trace, if there is one. */
void context_trace(const char *function, size_t bytes);

CUcontext context_current(void);

/* From now on every call that needs a context gives this code, whose string is the message. */
void context_kill(CUresult code, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool context_is_dead(void);

/* Of every emulated device; -1 for one that is not emulated. */
int device_attribute(CUdevice_attribute attribute);
size_t device_memory_bytes(void);
