/* Uses a kernel's constraints as the rules of a space (see space.h). Each is tested whenever one of
 * its knobs is set, and refuses the value if no values of the later knobs could make it hold. */
#pragma once

#include "tuner/space/bounds.h"
#include "tuner/space/space.h"

struct constraints {
    const struct expr *const *items; /* These are borrowed, and a NULL among them is skipped. */
    size_t count;
    size_t first_knob_slot;            /* The axes have this slot and those after it. */
    struct value slots[MAX_VARIABLES]; /* The owner fills in those before the knobs. */
    /* An axis whose bit is set may take only its value in `pins`, which must be in its slot. */
    uint32_t pinned;
    struct point pins;

    const struct space *space;
    struct bounds bounds[MAX_VARIABLES]; /* of each knob, by slot */
};

/* Makes them the rules of a space whose axes are set. Neither may be moved afterwards. */
void constraints_apply(struct constraints *constraints, struct space *space);
