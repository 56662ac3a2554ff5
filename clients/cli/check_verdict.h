/* Whether a winner is slower than its baseline, on a machine whose speed drifts by more than the
 * tolerance. docs/moving-winners.md gives the reasons for each rule.
 *
 * A look is a short re-timing. Looks are spread over time, until they agree that the winner holds
 * or the patience is spent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { FEWEST_LOOKS = 5, MOST_LOOKS = 25 }; /* for a winner that does not hold */

struct timing {
    double median_us, low_us, high_us;
    bool noisy;
};

struct look {
    struct timing timing;
    /* The time of the control, an unchanged kernel that was timed in turns with it, over the
     * control's own baseline; NaN if there is none, or if that baseline is vague. */
    double drift;
    /* The same, but for a vague baseline the most that it allows. That excuses no loss, and yet can
     * show that the machine has become faster. */
    double most_drift;
};

struct evidence {
    struct timing baseline;
    double tolerance; /* a share of the baseline's time */
    bool unchanged;   /* its source, compiler, libraries and driver are the baseline's */
    struct look looks[MOST_LOOKS];
    size_t count;
};

/* No more looks are needed once this is true. */
bool evidence_holds(const struct evidence *evidence);

/* For one that does not hold at the end: why it cannot be called slower, or NULL if it can.
 * `drift_elsewhere` is the largest ratio among the device's unchanged winners, or 1. */
const char *evidence_doubt(const struct evidence *evidence, double drift_elsewhere);

/* The look that stands for all: a third of the way from the fastest to the slowest, as a machine's
 * slow spells are longer and commoner than its lucky ones. There must be one. */
const struct look *evidence_typical(const struct evidence *evidence);

/* Its time over the baseline's. */
double evidence_ratio(const struct evidence *evidence);
