/* Which kernels a request tries, and the values that it gives their knobs. */
#pragma once

#include "daemon/core/node.h"
#include "tuner/catalog/kernel_space.h"

struct kernel_selection {
    const struct kernel **kernels; /* those named, or else all of the op's that compete */
    size_t count;
    bool named;
    bool together; /* The kernels for spans compete too. The caller sets it. */
    struct overrides overrides;
    const char **by; /* ends with NULL */
    /* In a suite, a name may be meant for another of its requests, and is then passed over. */
    bool lenient;
};

/* Reads "kernels", "knobs", "configs" and "by" into a selection that is zeroed but for `lenient`.
 * It lives in the arena. */
bool kernel_selection_read(struct kernel_selection *selection, const struct catalog *catalog,
                           const struct op *op, const cJSON *json, struct arena *arena,
                           struct error *error);

/* Writes the kernels for this device and dtype to `kernels`, which has room for
 * `selection->count`, and returns their number. One that cannot run
 * is left out, unless it was named: its trial will then say why. */
size_t kernel_selection_for(const struct kernel_selection *selection, const struct device *device,
                            enum type dtype, const struct kernel **kernels);
