#include "tuner/cuda/monitor.h"

#include <dlfcn.h>
#include <math.h>

#include "tuner/base/text.h"

/* From nvml.h, which not every toolkit has. */
enum {
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_SM_CLOCK = 1,
    REASON_IDLE = 0x1,
    REASON_POWER_CAP = 0x4,
    REASON_HARDWARE = 0x8,
    REASON_SOFTWARE_THERMAL = 0x20,
    REASON_HARDWARE_THERMAL = 0x40,
    REASON_POWER_BRAKE = 0x80,
    SLOWDOWNS =
        REASON_HARDWARE | REASON_SOFTWARE_THERMAL | REASON_HARDWARE_THERMAL | REASON_POWER_BRAKE,
};

/* The record of a process has 24 bytes, but had 32 in some releases of driver 535. */
enum { MAX_PROCESSES = 64, PROCESS_WORDS = 8 };

/* Less than this is under the margin within which candidates tie. */
static const double steady_clock_share = 0.02;

#define SYMBOL_OWNER struct monitor
static const struct symbol functions[] = {NVML_FUNCTIONS(SYMBOL_ROW)};

static bool find_as(struct monitor *monitor, const char *prefix, const unsigned char *uuid)
{
    char name[48];
    text_copy(name, sizeof name, prefix);
    for (int i = 0; i < 16; i++)
        text_append(name, sizeof name, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                    uuid[i]);
    return monitor->find(name, &monitor->device) == 0;
}

void monitor_open(struct monitor *monitor, const unsigned char *uuid)
{
    *monitor = (struct monitor){0};
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    symbols_resolve(library, functions, LENGTH(functions), monitor);
    if (!monitor->reasons)
        monitor->reasons = monitor->old_reasons;
    monitor->started = monitor->init && monitor->find && monitor->init() == 0;
    if (!monitor->started || !(find_as(monitor, "GPU-", uuid) || find_as(monitor, "MIG-", uuid)))
        monitor->device = NULL;
}

void monitor_describe(const struct monitor *monitor, char *text, size_t size)
{
    char version[80] = "";
    unsigned limit_mw = 0;
    if (monitor->started && monitor->driver_version &&
        monitor->driver_version(version, sizeof version) == 0)
        text_append(text, size, ", driver %s", version);
    if (monitor->device && monitor->power_limit_mw &&
        monitor->power_limit_mw(monitor->device, &limit_mw) == 0)
        text_append(text, size, ", power limit %u W", limit_mw / 1000);
}

/* They are counted and not matched by pid, which may be that of another namespace. */
static void count_other_processes(const struct monitor *monitor, struct readings *readings)
{
    unsigned long long records[MAX_PROCESSES][PROCESS_WORDS];
    unsigned count = MAX_PROCESSES, result = monitor->processes(monitor->device, &count, records);
    if (result == 0 || result == NVML_INSUFFICIENT_SIZE)
        readings_set(readings, READING_OTHER_PROCESSES, count > 0 ? count - 1 : 0);
}

void monitor_read(const struct monitor *monitor, struct readings *readings)
{
    unsigned value = 0;
    unsigned long long reasons = 0;
    if (!monitor->device)
        return;
    if (monitor->clock_mhz && monitor->clock_mhz(monitor->device, NVML_SM_CLOCK, &value) == 0)
        readings_set(readings, READING_CLOCK_MHZ, value);
    if (monitor->reasons && monitor->reasons(monitor->device, &reasons) == 0)
        readings_set(readings, READING_THROTTLE_REASONS, (uint16_t)reasons & ~REASON_IDLE);
    if (monitor->power_mw && monitor->power_mw(monitor->device, &value) == 0)
        readings_set(readings, READING_POWER_W, value / 1e3);
    if (monitor->processes)
        count_other_processes(monitor, readings);
}

bool monitor_saw_disturbance(const struct readings *before, const struct readings *after)
{
    unsigned reasons = (unsigned)before->of[READING_THROTTLE_REASONS] |
                       (unsigned)after->of[READING_THROTTLE_REASONS];
    if (before->of[READING_OTHER_PROCESSES] > 0 || after->of[READING_OTHER_PROCESSES] > 0 ||
        reasons & SLOWDOWNS)
        return true;
    /* At its power limit a card moves its clock all the time, and that is its true speed. */
    double change_mhz = fabs(after->of[READING_CLOCK_MHZ] - before->of[READING_CLOCK_MHZ]);
    return !(reasons & REASON_POWER_CAP) &&
           change_mhz > steady_clock_share * before->of[READING_CLOCK_MHZ];
}
