#include "tuner/space/constraints.h"

/* A bit for each axis that the constraint reads. One that reads none is tested with the first. */
static uint32_t axes_of(const struct constraints *constraints, const struct expr *item)
{
    if (!item)
        return 0;
    uint32_t axes = (uint32_t)(expr_slots(item) >> constraints->first_knob_slot);
    return axes ? axes : 1;
}

static bool allows(void *rules, const struct point *point, size_t axis)
{
    struct constraints *constraints = rules;
    if (constraints->pinned >> axis & 1 && point->at[axis] != constraints->pins.at[axis])
        return false;
    constraints->slots[constraints->first_knob_slot + axis] =
        constraints->space->axes[axis].values[point->at[axis]];
    uint32_t unset = ~UINT32_C(1) << axis & ~constraints->pinned;
    for (size_t i = 0; i < constraints->count; i++) {
        const struct expr *item = constraints->items[i];
        uint32_t axes = axes_of(constraints, item);
        if (!(axes >> axis & 1))
            continue;
        if (!(axes & unset ? expr_may_hold(item, constraints->slots,
                                           (uint64_t)unset << constraints->first_knob_slot,
                                           constraints->bounds)
                           : expr_holds(item, constraints->slots)))
            return false;
    }
    return true;
}

void constraints_apply(struct constraints *constraints, struct space *space)
{
    constraints->space = space;
    space->allows = allows;
    space->rules = constraints;
    for (size_t index = 0; index < space->axis_count; index++) {
        struct axis *axis = &space->axes[index];
        constraints->bounds[constraints->first_knob_slot + index] =
            bounds_of_values(axis->values, axis->count);
        axis->unrelated = UINT32_MAX;
        for (size_t i = 0; i < constraints->count; i++) {
            uint32_t axes = axes_of(constraints, constraints->items[i]);
            if (axes >> index & 1)
                axis->unrelated &= ~axes;
        }
    }
}
