/* Describes the checks that a winner has passed, for the field `checked` of /best and for failures'
 * messages. docs/method.md lists the checks. */
#pragma once

#include "tuner/catalog/draw.h"
#include "tuner/catalog/problem.h"

/* This rises when the checks come to refuse kernels that they used to pass. A winner that was
 * stored under a lower number is stale. Release 0.1.0 had number 1, and did not store it. */
enum { CHECKS_VERSION = 2 };

/* Says against what, and on which inputs, a winner of this problem is verified. */
struct label checks_describe(const struct problem *problem);

/* Names the values that the inputs have in a draw: "x from -100 to 100". */
struct label checks_describe_draw(enum draw draw, const struct layout *layout);
