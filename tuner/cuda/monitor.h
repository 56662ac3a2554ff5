/* What NVML says of one GPU. It only reads: no setting of a card is ever changed. NVML may be
 * absent, or may not answer a question on some card; that reading is then left out. */
#ifndef HONE_CUDA_MONITOR_H
#define HONE_CUDA_MONITOR_H

#include "tuner/cuda/symbols.h"
#include "tuner/device/readings.h"

typedef struct nvmlDevice_st *nvml_device;

/* `old_reasons` is `reasons` by the name that it had before driver 535. */
/* clang-format off */
#define NVML_FUNCTIONS(X)                                                                          \
    X(unsigned, init, nvmlInit_v2, (void))                                                         \
    X(unsigned, driver_version, nvmlSystemGetDriverVersion, (char *, unsigned))                    \
    X(unsigned, find, nvmlDeviceGetHandleByUUID, (const char *, nvml_device *))                    \
    X(unsigned, clock_mhz, nvmlDeviceGetClockInfo, (nvml_device, unsigned, unsigned *))            \
    X(unsigned, power_mw, nvmlDeviceGetPowerUsage, (nvml_device, unsigned *))                      \
    X(unsigned, power_limit_mw, nvmlDeviceGetEnforcedPowerLimit, (nvml_device, unsigned *))        \
    X(unsigned, reasons, nvmlDeviceGetCurrentClocksEventReasons,                                   \
      (nvml_device, unsigned long long *))                                                         \
    X(unsigned, old_reasons, nvmlDeviceGetCurrentClocksThrottleReasons,                            \
      (nvml_device, unsigned long long *))                                                         \
    X(unsigned, processes, nvmlDeviceGetComputeRunningProcesses_v3,                                \
      (nvml_device, unsigned *, void *))
/* clang-format on */

struct monitor {
    NVML_FUNCTIONS(SYMBOL_MEMBER)
    bool started;
    nvml_device device; /* NULL if NVML does not know it */
};

/* By the 16 bytes of its UUID, as NVML does not number GPUs as CUDA does. */
void monitor_open(struct monitor *monitor, const unsigned char *uuid);

/* Appends the driver's version and the power limit, as far as they are known. */
void monitor_describe(const struct monitor *monitor, char *text, size_t size);

/* For a caller that has a context on the GPU. */
void monitor_read(const struct monitor *monitor, struct readings *readings);

/* Whether a time taken between the two readings is not the GPU's own steady speed. */
bool monitor_saw_disturbance(const struct readings *before, const struct readings *after);

#endif
