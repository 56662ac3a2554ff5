/* What hone doctor has found: a list of JSON objects, which is both printed and given by --json. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>

enum health {
    HEALTH_OK,
    HEALTH_ABSENT,  /* something optional is not there */
    HEALTH_WARNING, /* tuning works, but its results deserve less trust */
    HEALTH_FAILED,
};

/* Where the next findings go, and what they are about. */
struct findings {
    cJSON *list;
    const char *device; /* NULL for the machine as a whole */
};

/* `fix` says what the user should do. It is left out of a finding that is ok, and may be NULL. */
void findings_add(const struct findings *findings, const char *check, enum health health,
                  const char *fix, const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Returns the worst health among the findings about the device, or with NULL among all. */
enum health findings_worst(const cJSON *list, const char *device);

/* Prints a table of the findings, and then a sentence for each device. */
void findings_print(const cJSON *list);
