#include "daemon/startup/device_selection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/core/log.h"

/* Linux leaves out the CPUs that a process cannot have, and complains only if none is left. */
bool device_selection_keep_cpus(const struct number_set *cpus, struct error *error)
{
    cpu_set_t given;
    CPU_ZERO(&given);
    if (cpus->is_all)
        return true;
    if (CPU_COUNT(&cpus->members) == 0)
        return fail(error, ERROR_INVALID, NULL, "cpus: honed needs at least one");
    if (sched_setaffinity(0, sizeof cpus->members, &cpus->members) == 0
            ? sched_getaffinity(0, sizeof given, &given) != 0
            : errno != EINVAL)
        return fail_errno(error, "cpus: cannot keep to them");
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus->members) && !CPU_ISSET(cpu, &given))
            return fail(error, ERROR_INVALID, NULL,
                        "cpus: CPU %zu is not there, is offline, or is outside honed's cpuset",
                        cpu);
    return true;
}

void device_selection_keep_gpus(const struct number_set *gpus, struct devices *devices)
{
    struct error why;
    cpu_set_t missing = gpus->members;
    error_set(&why, ERROR_UNAVAILABLE, NULL, "the setting gpus leaves it out");
    for (size_t i = 0; !gpus->is_all && i < devices->count;) {
        const char *colon = strchr(devices->items[i].name, ':');
        size_t number = colon ? strtoul(colon + 1, NULL, 10) : CPU_SETSIZE;
        CPU_CLR(number, &missing);
        if (!colon || CPU_ISSET(number, &gpus->members))
            i++;
        else
            devices_withdraw(devices, i, &why);
    }
    for (size_t number = 0; number < CPU_SETSIZE; number++)
        if (CPU_ISSET(number, &missing))
            log_line("warning: the setting gpus lists %zu, and no usable GPU has that number",
                     number);
}
