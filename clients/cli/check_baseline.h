/* The winners of an exported file, as `hone check` needs them, and what it finds of each. */
#pragma once

#include <cjson/cJSON.h>

#include "clients/cli/check_verdict.h"
#include "tuner/base/error.h"

/* From the best news to the worst. */
enum finding {
    FOUND_NOTHING_YET,
    FOUND_HOLDS,
    FOUND_NOISY,
    FOUND_CANNOT_RUN,
    FOUND_SLOWER,
    FOUND_WRONG
};

struct checked {
    cJSON *json; /* its line */
    size_t line;
    cJSON *problem;       /* as a result gave it, with the dims in their order; may be NULL */
    const char *device;   /* its name on the daemon */
    const char *changed;  /* what has changed since the baseline; NULL if nothing has */
    const cJSON *control; /* one of the line's runners-up; may be NULL */
    struct evidence evidence;
    enum finding finding;
    char *note; /* may be NULL */
};

/* A zeroed one is empty. */
struct baseline {
    struct checked *winners;
    size_t count;
    size_t passed_over; /* winners of device models that the daemon does not have */
};

/* Fails, with the line, on a fault in the file. The path "-" is standard input. */
bool baseline_read(struct baseline *baseline, const char *path, struct error *error);

/* Gives each winner its device, its change and its control, from the reply of GET /provenance,
 * which must outlive them. Drops those of other devices, and fails if that leaves none. */
bool baseline_match(struct baseline *baseline, const cJSON *provenance, struct error *error);

void baseline_free(struct baseline *baseline);

/* Of MEASURED, or of a winner or runner-up in a line. */
struct timing timing_of(const cJSON *measured);

/* From MEASURED of the winner and of its control, which may be NULL. */
struct look look_from(const struct checked *winner, const cJSON *measured, const cJSON *control);

/* `note` is copied, and may be NULL. */
void checked_settle(struct checked *winner, enum finding finding, const char *note);

/* The winner's problem, as the daemon gives one in a result. */
cJSON *checked_problem(const struct checked *winner);
