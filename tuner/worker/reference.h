/* Compares a kernel's outputs with the reference's, for an op that has no check of its own.
 *
 * An element may be off by the tolerance times its size. Its value alone is no fair size, as a
 * result that cancels is far smaller than its rounding error. So for an element that fails by that
 * measure, the reference is run further, in two ways:
 *
 * - on new random inputs, to see the values that this element usually has;
 * - on the same inputs moved by a few units in the last place, to see how far it moves. This also
 *   finds the integers that a rounding error can change, as when a real is quantised.
 *
 * A right kernel needs few such runs or none. What they allow only grows, and is kept for the next
 * kernel. An error with the code ERROR_INVALID is a judgement, and any other a fault of the
 * machine. */
#pragma once

#include "tuner/worker/workspace.h"

/* Runs the reference on a workspace that has just been filled, and keeps its outputs. With
 * STANDARD_ON_DEVICE the caller has run it already. It fails with ERROR_INVALID if they are of no
 * use: unwritten, overflowed, or all NaN. */
bool reference_run(struct workspace *workspace, struct error *error);

/* Without `each_element`, or if the reference is too slow to be run many times, the largest value
 * of an output also counts as the size of all its elements. */
bool reference_compare(struct workspace *workspace, bool each_element, struct error *error);
