/* What a kernel has packed of the op's constant arguments. It is kept for as long as the same
 * candidate runs on the same inputs. A zeroed one is empty. */
#pragma once

#include "tuner/worker/workspace.h"

struct packing {
    struct buffer buffer;
    /* These say what it was made by, and of. The workspace is NULL if it holds nothing. */
    const struct workspace *workspace;
    uint64_t generation;
    char module[PATH_MAX];
    long knobs[MAX_KNOBS];
};

/* Call this before every batch, once the module is configured. It packs if the kernel needs that.
 */
enum worker_answer packing_update(struct packing *packing, const struct kernel_module *module,
                                  const struct invocation *invocation, struct workspace *workspace,
                                  struct error *error);

void packing_trim(struct packing *packing);
