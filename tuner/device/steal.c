#include "tuner/device/steal.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEAL_COLUMN = 8 };

double steal_read_s(const char *path, const cpu_set_t *cpus)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    double ticks = 0, count = 0;
    char line[512];
    while (fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        char *at = line + 3;
        if (!isdigit((unsigned char)*at))
            continue;
        size_t cpu = strtoul(at, &at, 10);
        if (!CPU_ISSET(cpu, cpus))
            continue;
        for (int column = 1; column < STEAL_COLUMN; column++)
            strtod(at, &at);
        ticks += strtod(at, &at);
        count++;
    }
    fclose(file);
    return count > 0 ? ticks / count / (double)sysconf(_SC_CLK_TCK) : 0;
}
