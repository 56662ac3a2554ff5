/* Decides whether a winner is slower than its baseline, on a machine whose speed may drift by more
 * than the tolerance. docs/moving-winners.md gives the reasons for each rule. Nothing here
 * allocates or fails.
 *
 * A look is one short re-timing, which the output counts as "looks". Looks are spread over time,
 * until they agree that the winner holds or the time given by --patience is spent. */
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
    /* This is the control's time now over its time in the baseline. The control is an unchanged
     * kernel that is timed in turns with the winner. It is NaN if there is no control, or if its
     * baseline has a wide interval. */
    double drift;
    /* This is the largest drift that the control's baseline allows, even with a wide interval. It
     * excuses no loss, but can show that the machine has become faster. */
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

/* For a winner that does not hold at the end, returns why it cannot be called slower, or NULL if it
 * can. `drift_elsewhere` is the largest ratio among the device's unchanged winners, or 1. */
const char *evidence_doubt(const struct evidence *evidence, double drift_elsewhere);

/* Returns the look that is reported, of which there must be one. It is a third of the way from the
 * fastest to the slowest, as a machine is more often slowed than sped up. */
const struct look *evidence_typical(const struct evidence *evidence);

/* Returns the typical look's time over the baseline's. */
double evidence_ratio(const struct evidence *evidence);
