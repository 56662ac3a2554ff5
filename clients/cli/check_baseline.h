/* The baseline of `hone check`: the winners in an exported file, each with what the check has found
 * so far. A winner's control is an unchanged runner-up that is timed beside it, to show whether the
 * machine itself has become slower. Call baseline_free even after a failure. */
#pragma once

#include <cjson/cJSON.h>

#include "clients/cli/check_verdict.h"
#include "tuner/base/error.h"

/* These are ordered from the best outcome to the worst. */
enum check_verdict {
    VERDICT_OPEN,
    VERDICT_HOLDS,
    VERDICT_NOISY,
    VERDICT_CANNOT_RUN,
    VERDICT_SLOWER,
    VERDICT_WRONG
};

struct checked_winner {
    cJSON *json; /* its line */
    size_t line;
    cJSON *problem;       /* as a result gave it, with the dims in their order; may be NULL */
    const char *device;   /* its name on the daemon */
    const char *changed;  /* what has changed since the baseline; NULL if nothing has */
    const cJSON *control; /* one of the line's runners-up; may be NULL */
    struct evidence evidence;
    enum check_verdict verdict;
    char *note; /* may be NULL */
};

/* A zeroed one is empty. */
struct baseline {
    struct checked_winner *winners;
    size_t count;
    size_t passed_over; /* winners of device models that the daemon does not have */
};

/* Fails, with the line, on a fault in the file. The path "-" is standard input. */
bool baseline_read(struct baseline *baseline, const char *path, struct error *error);

/* Gives each winner its device, its change and its control, from the reply of GET /provenance,
 * which must outlive them. Drops those of other devices, and fails if that leaves none. */
bool baseline_match(struct baseline *baseline, const cJSON *provenance, struct error *error);

void baseline_free(struct baseline *baseline);

/* Reads the times of a kernel in a job's result, or of a winner or runner-up in an exported
 * line. */
struct timing timing_of(const cJSON *measured);

/* Makes a look from the entries that the winner and its control have in a job's result. `control`
 * may be NULL. */
struct look look_from(const struct checked_winner *winner, const cJSON *measured,
                      const cJSON *control);

/* Sets the winner's verdict. `note` is copied, and may be NULL. */
void checked_settle(struct checked_winner *winner, enum check_verdict verdict, const char *note);

/* Returns the winner's problem, as the daemon gives one in a result. The caller deletes it. */
cJSON *checked_problem(const struct checked_winner *winner);
