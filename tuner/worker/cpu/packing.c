#include "tuner/worker/cpu/packing.h"

#include "tuner/base/text.h"

enum worker_answer packing_update(struct packing *packing, const struct kernel_module *module,
                                  const struct invocation *invocation, struct workspace *workspace,
                                  struct error *error)
{
    if (invocation->packs && packing->workspace == workspace &&
        packing->generation == workspace->generation &&
        strcmp(packing->module, invocation->module) == 0 &&
        memcmp(packing->knobs, invocation->knobs, sizeof packing->knobs) == 0)
        return ANSWER_DONE;
    packing->workspace = NULL;
    if (!invocation->packs)
        return ANSWER_DONE;
    if (!buffer_resize(&packing->buffer, invocation->packed_bytes, error))
        return ANSWER_CANNOT_LAUNCH;
    /* Another config's packing must not stand in for a part that this one leaves unwritten. */
    memset(packing->buffer.data, POISON_BYTE, packing->buffer.bytes);
    buffer_set_guards(&packing->buffer, TINY_BYTE);
    module->pack(workspace->values, packing->buffer.data);
    ptrdiff_t offset = 0;
    if (!buffer_guards_hold(&packing->buffer, &offset)) {
        error_set(error, ERROR_INVALID, NULL,
                  "its pack wrote out of bounds, to byte %td; pack.bytes is %zu", offset,
                  packing->buffer.bytes);
        return ANSWER_WRONG;
    }
    packing->workspace = workspace;
    packing->generation = workspace->generation;
    text_copy(packing->module, sizeof packing->module, invocation->module);
    memcpy(packing->knobs, invocation->knobs, sizeof packing->knobs);
    return ANSWER_DONE;
}

void packing_trim(struct packing *packing)
{
    packing->workspace = NULL;
    buffer_trim(&packing->buffer);
}
