/* Shows that a call inside a timed batch did its work, and had finished it when it returned. A few
 * output elements at random places are given wrong values before the call, and must not have them
 * after it. That is too little to change the call's time. A zeroed one has passed. */
#pragma once

#include "tuner/base/rng.h"
#include "tuner/worker/workspace.h"

enum { MAX_SPOTS = 12 };

struct spot_check {
    struct spot {
        const struct operand *operand;
        size_t index;
        unsigned char *element;
        unsigned char before[sizeof(double complex)];
    } spots[MAX_SPOTS];
    size_t count;
    const struct spot *missed; /* one that the call did not write; NULL if there is none */
};

/* The inout buffers must have their starting values. */
void spot_check_before(struct spot_check *check, struct workspace *workspace, struct rng *rng);

/* Call this as soon as the kernel has returned. */
void spot_check_after(struct spot_check *check);

/* Fails, and names an element, if the call left its work undone. */
bool spot_check_passed(const struct spot_check *check, struct error *error);
