/* What NVML says of one GPU. It only reads: no setting of a card is ever changed. NVML may be
 * absent, or may not answer a question on some card; that reading is then left out, and
 * the reading `nvml` says whether it knows the card at all. */
#pragma once

#include "tuner/measure/readings.h"
#include "tuner/nvidia/symbols.h"

typedef struct nvmlDevice_st *nvml_device;

/* nvml.h's nvmlProcessInfo_v2_t and nvmlProcessUtilizationSample_t. */
struct nvml_process {
    unsigned pid;
    unsigned long long used_bytes;
    unsigned gpu_instance, compute_instance;
};

struct nvml_utilization {
    unsigned pid;
    unsigned long long at_us;
    unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
};

/* `old_reasons` is `reasons` by the name that it had before driver 535. `processes` is version 2,
 * as the records of version 3 had another size in some releases of that driver. */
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
    X(unsigned, processes, nvmlDeviceGetComputeRunningProcesses_v2,                                \
      (nvml_device, unsigned *, struct nvml_process *))                                            \
    X(unsigned, utilization, nvmlDeviceGetProcessUtilization,                                      \
      (nvml_device, struct nvml_utilization *, unsigned *, unsigned long long))
/* clang-format on */

struct monitor {
    NVML_FUNCTIONS(SYMBOL_MEMBER)
    bool started;
    nvml_device device; /* NULL if NVML does not know it */
    /* The card's rated clock, which the caller asks the driver for and fills in. */
    double rated_clock_mhz;
    unsigned own_pid; /* This is our pid as NVML has it, or 0 if that is not known. */
};

enum { MAX_PROCESSES = 256 };

/* The processes that have a context on the GPU. */
struct process_list {
    bool known;
    unsigned count; /* If this is over MAX_PROCESSES, there are no items. */
    struct nvml_process items[MAX_PROCESSES];
};

/* Finds the GPU by the 16 bytes of its UUID, as NVML does not number GPUs as CUDA does. */
void monitor_open(struct monitor *monitor, const unsigned char *uuid);

/* Appends the driver's version and the power limit, as far as they are known. */
void monitor_describe(const struct monitor *monitor, char *text, size_t size);

struct process_list monitor_list_processes(const struct monitor *monitor);

/* Sets own_pid. The caller has just made its context, and listed the processes before that. NVML
 * may give the pids of another namespace, so ours is then known only as the one that has
 * appeared. */
void monitor_find_own_process(struct monitor *monitor, const struct process_list *before);

/* Takes the readings. The caller must have a context on the GPU. */
void monitor_read(const struct monitor *monitor, struct readings *readings);

/* Whether a time taken between the two readings is not the GPU's own steady speed. */
bool monitor_saw_disturbance(const struct readings *before, const struct readings *after);
