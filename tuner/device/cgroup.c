#include "tuner/device/cgroup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

enum { MAX_FILE_BYTES = 1 << 16 };

/* The word at `position` in a file of one line. NaN unless it is a positive number, which "max"
 * and -1, the two ways to say that there is no limit, are not. */
static double read_limit(const char *folder, const char *name, int position)
{
    char path[PATH_MAX];
    struct error ignored;
    char *text = path_join(path, folder, name, &ignored)
                     ? file_read(path, MAX_FILE_BYTES, NULL, &ignored)
                     : NULL;
    double number = text ? strtod(text + (position ? strcspn(text, " ") : 0), NULL) : 0;
    free(text);
    return number > 0 ? number : (double)NAN;
}

/* fmin passes over a NaN. */
static void tighten(struct cgroup_limits *limits, const char *folder)
{
    limits->memory_bytes = fmin(limits->memory_bytes, read_limit(folder, "memory.max", 0));
    limits->memory_bytes =
        fmin(limits->memory_bytes, read_limit(folder, "memory.limit_in_bytes", 0));
    limits->cores =
        fmin(limits->cores, read_limit(folder, "cpu.max", 0) / read_limit(folder, "cpu.max", 1));
    limits->cores = fmin(limits->cores, read_limit(folder, "cpu.cfs_quota_us", 0) /
                                            read_limit(folder, "cpu.cfs_period_us", 0));
}

unsigned cgroup_whole_cores(const struct cgroup_limits *limits, unsigned available)
{
    return (unsigned)fmax(1, fmin(available, floor(limits->cores)));
}

struct cgroup_limits cgroup_limits(const char *root)
{
    struct cgroup_limits limits = {INFINITY, INFINITY};
    char path[PATH_MAX];
    struct error ignored;
    text_format(path, sizeof path, "%s/proc/self/cgroup", root);
    char *text = file_read(path, MAX_FILE_BYTES, NULL, &ignored), *rest = text;
    /* Each line is "number:controllers:/group". A group is bound by those above it too. */
    for (char *group; (group = strsep(&rest, "\n"));) {
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        for (char *slash = group ? strchr(group, '\0') : NULL; slash; slash = strrchr(group, '/')) {
            *slash = '\0';
            text_format(path, sizeof path, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
            tighten(&limits, path);
        }
    }
    free(text);
    return limits;
}
