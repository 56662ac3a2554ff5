/* Which kernels a request tries, and the values that it gives their knobs. */
#pragma once

#include "daemon/core/node.h"
#include "tuner/catalog/kernel_space.h"

struct selection {
    const struct kernel **kernels; /* those named, or else all of the op's that compete */
    size_t count;
    bool named;
    struct overrides overrides;
    const char **by; /* ends with NULL */
    bool lenient; /* the names may be meant for other requests of a suite, and are then passed over
                   */
};

/* Reads "kernels", "knobs", "configs" and "by" into a selection that is zeroed but for `lenient`.
 * It lives in the arena. */
bool selection_read(struct selection *selection, const struct catalog *catalog, const struct op *op,
                    const cJSON *json, struct arena *arena, struct error *error);

/* Those that are for this device and dtype, into room for `selection->count`. One that cannot run
 * is left out, unless it was named: its trial will then say why. */
size_t selection_for(const struct selection *selection, const struct device *device,
                     enum type dtype, const struct kernel **kernels);
