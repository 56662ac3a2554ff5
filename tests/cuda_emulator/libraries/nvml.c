/* Stands in for libnvidia-ml. A toolkit may lack nvml.h, so the types are spelt out. */
#include <cuda.h>
#include <stdbool.h>
#include <unistd.h>

#include "tests/cuda_emulator/settings.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum status {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
};

struct process {
    unsigned pid;
    unsigned long long used_bytes;
    unsigned gpu_instance, compute_instance;
};

struct utilization {
    unsigned pid;
    unsigned long long at_us;
    unsigned sm, memory, encoder, decoder;
};

static bool initialised;
static char devices[MAX_DEVICES]; /* a handle is the address of one */

enum status nvmlInit_v2(void)
{
    initialised = true;
    return SUCCESS;
}

enum status nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    snprintf(version, length, "%ld.0.0", setting("DRIVER", 580));
    return initialised ? SUCCESS : UNINITIALIZED;
}

enum status nvmlDeviceGetHandleByUUID(const char *uuid, char **device)
{
    for (int ordinal = 0; initialised && ordinal < setting_device_count(); ordinal++) {
        unsigned char bytes[UUID_BYTES];
        char text[64] = "GPU";
        device_uuid(ordinal, bytes);
        for (int i = 0; i < UUID_BYTES; i++)
            snprintf(text + strlen(text), 4, "%s%02x",
                     i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", bytes[i]);
        if (strcmp(text, uuid) == 0) {
            *device = &devices[ordinal];
            return SUCCESS;
        }
    }
    return initialised ? NOT_FOUND : UNINITIALIZED;
}

static enum status check(const char *device)
{
    return device >= devices && device < devices + MAX_DEVICES ? SUCCESS : INVALID_ARGUMENT;
}

enum status nvmlDeviceGetClockInfo(const char *device, int type, unsigned *mhz)
{
    *mhz = (unsigned)setting("CLOCK_MHZ", 1980);
    return type >= 0 && type <= 3 ? check(device) : INVALID_ARGUMENT;
}

enum status nvmlDeviceGetPowerUsage(const char *device, unsigned *milliwatts)
{
    *milliwatts = (unsigned)setting("POWER_MW", 300000);
    return check(device);
}

enum status nvmlDeviceGetEnforcedPowerLimit(const char *device, unsigned *milliwatts)
{
    *milliwatts = (unsigned)setting("POWER_LIMIT_MW", 700000);
    return check(device);
}

enum status nvmlDeviceGetCurrentClocksEventReasons(const char *device, unsigned long long *reasons)
{
    *reasons = (unsigned long long)setting("THROTTLE", 0);
    return check(device);
}

/* Pids are given as another namespace would know them. */
static unsigned own_pid(void)
{
    return (unsigned)getpid() + 1000;
}

static unsigned other_pid(unsigned index)
{
    return own_pid() + 1 + index;
}

enum status nvmlDeviceGetComputeRunningProcesses_v2(const char *device, unsigned *count,
                                                    struct process *processes)
{
    CUcontext context = NULL;
    cuCtxGetCurrent(&context);
    unsigned room = *count, others = (unsigned)setting("PROCESSES", 0);
    *count = others + (context != NULL);
    for (unsigned i = 0; *count <= room && i < *count; i++)
        processes[i] = (struct process){i < others ? other_pid(i) : own_pid(), 1 << 20, ~0U, ~0U};
    return *count <= room ? check(device) : INSUFFICIENT_SIZE;
}

/* The caller is always among the busy. */
enum status nvmlDeviceGetProcessUtilization(const char *device, struct utilization *samples,
                                            unsigned *count, unsigned long long since_us)
{
    long others = setting("BUSY_PROCESSES", 0);
    if (others < 0)
        return NOT_SUPPORTED;
    unsigned room = *count;
    *count = (unsigned)others + 1;
    for (unsigned i = 0; *count <= room && i < *count; i++)
        samples[i] =
            (struct utilization){i < others ? other_pid(i) : own_pid(), since_us + 1, .sm = 40};
    return *count <= room ? check(device) : INSUFFICIENT_SIZE;
}
