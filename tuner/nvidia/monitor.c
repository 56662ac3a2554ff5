#include "tuner/nvidia/monitor.h"

#include <dlfcn.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "tuner/base/text.h"

/* From nvml.h, which not every toolkit has. */
enum {
    NVML_NOT_FOUND = 6,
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

/* The driver samples each process's use of the card at least once in this time. */
enum { UTILIZATION_WINDOW_US = 1000000 };

/* A clock that moves by less than this share changes a time by less than the margin of a tie. */
static const double steady_clock_share = 0.02;
/* A clock below this share of the card's rated one is too slow. nvbench draws the same line. */
static const double slow_clock_share = 0.75;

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

struct process_list monitor_list_processes(const struct monitor *monitor)
{
    struct process_list list = {.count = MAX_PROCESSES};
    if (monitor->device && monitor->processes) {
        unsigned result = monitor->processes(monitor->device, &list.count, list.items);
        list.known = result == 0 || result == NVML_INSUFFICIENT_SIZE;
    }
    return list;
}

static bool lists(const struct process_list *list, unsigned pid)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return true;
    return false;
}

void monitor_find_own_process(struct monitor *monitor, const struct process_list *before)
{
    struct process_list now = monitor_list_processes(monitor);
    if (!before->known || !now.known || before->count > MAX_PROCESSES || now.count > MAX_PROCESSES)
        return;
    unsigned newcomers = 0, newcomer = 0, own = (unsigned)getpid();
    for (unsigned i = 0; i < now.count; i++) {
        if (!lists(before, now.items[i].pid)) {
            newcomers++;
            newcomer = now.items[i].pid;
        }
    }
    monitor->own_pid = newcomers == 1 ? newcomer : lists(&now, own) ? own : 0;
}

static void count_busy_processes(const struct monitor *monitor, struct readings *readings)
{
    struct nvml_utilization samples[MAX_PROCESSES];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long long since_us = now.tv_sec * 1000000LL + now.tv_nsec / 1000 - UTILIZATION_WINDOW_US;
    unsigned count = MAX_PROCESSES, busy = 0;
    unsigned result =
        monitor->utilization(monitor->device, samples, &count, (unsigned long long)since_us);
    for (unsigned i = 0; result == 0 && i < count; i++)
        busy += samples[i].pid != monitor->own_pid && samples[i].sm_percent > 0;
    if (result == 0 || result == NVML_NOT_FOUND)
        readings_set(readings, READING_BUSY_PROCESSES, busy);
}

static void count_other_processes(const struct monitor *monitor, struct readings *readings)
{
    struct process_list list = monitor_list_processes(monitor);
    if (!list.known)
        return;
    readings_set(readings, READING_OTHER_PROCESSES, list.count > 0 ? list.count - 1 : 0);
    if (list.count <= 1)
        readings_set(readings, READING_BUSY_PROCESSES, 0);
    else if (monitor->utilization && monitor->own_pid)
        count_busy_processes(monitor, readings);
}

void monitor_read(const struct monitor *monitor, struct readings *readings)
{
    unsigned value = 0;
    unsigned long long reasons = 0;
    readings_set(readings, READING_NVML, monitor->device != NULL);
    if (!monitor->device)
        return;
    readings_set(readings, READING_RATED_CLOCK_MHZ, monitor->rated_clock_mhz);
    if (monitor->clock_mhz && monitor->clock_mhz(monitor->device, NVML_SM_CLOCK, &value) == 0)
        readings_set(readings, READING_CLOCK_MHZ, value);
    if (monitor->reasons && monitor->reasons(monitor->device, &reasons) == 0)
        readings_set(readings, READING_THROTTLE_REASONS, (uint16_t)reasons & ~REASON_IDLE);
    if (monitor->power_mw && monitor->power_mw(monitor->device, &value) == 0)
        readings_set(readings, READING_POWER_W, value / 1e3);
    count_other_processes(monitor, readings);
}

/* If NVML cannot tell which of the other contexts are idle, any of them may be at work. */
static bool is_shared(const struct readings *readings)
{
    bool knows_busy = readings_have(readings, READING_BUSY_PROCESSES);
    return readings->of[knows_busy ? READING_BUSY_PROCESSES : READING_OTHER_PROCESSES] > 0;
}

bool monitor_saw_disturbance(const struct readings *before, const struct readings *after)
{
    unsigned reasons = (unsigned)before->of[READING_THROTTLE_REASONS] |
                       (unsigned)after->of[READING_THROTTLE_REASONS];
    if (is_shared(before) || is_shared(after) || reasons & SLOWDOWNS)
        return true;
    /* At its power limit a card moves its clock all the time, and that is its true speed. */
    if (reasons & REASON_POWER_CAP || !readings_have(after, READING_CLOCK_MHZ))
        return false;
    double before_mhz = before->of[READING_CLOCK_MHZ], after_mhz = after->of[READING_CLOCK_MHZ];
    return fabs(after_mhz - before_mhz) > steady_clock_share * before_mhz ||
           after_mhz < slow_clock_share * after->of[READING_RATED_CLOCK_MHZ];
}
