#include "tuner/worker/cuda/support.h"

#include <sys/param.h>

enum { BLOCK_THREADS = 256, VECTOR_BYTES = 16, LEAST_ITEMS = 8 };

bool support_bind(struct context *context, const char *module, struct error *error)
{
    const struct driver *driver = &context->driver;
    const struct open_module *cubin = context_cubin(context, module, error);
    if (!cubin ||
        !driver_ok(driver, driver->module_function(&context->read, cubin->handle, "hone_read"),
                   "hone_read", error) ||
        !driver_ok(driver,
                   driver->module_function(&context->checksum, cubin->handle, "hone_checksum"),
                   "hone_checksum", error))
        return fail_at(error, "hone's own module for the GPU");
    if (context->total.address)
        return true;
    /* Twice the cache, as it does not evict strictly by age. */
    size_t bytes = MAX(2 * (size_t)context->l2_bytes, (size_t)MAX_DELAY_STEPS * VECTOR_BYTES);
    return block_reserve(&context->zeros, context, bytes, true, error) &&
           driver_ok(driver, driver->fill(context->zeros.address, 0, bytes, context->stream),
                     "cannot fill memory on the GPU", error) &&
           block_reserve(&context->total, context, sizeof(uint64_t), true, error);
}

/* Returns enough blocks to fill the card, unless each thread would then have almost no work. */
static unsigned blocks_for(const struct context *context, int64_t items)
{
    int64_t resident = (int64_t)context->sms * context->sm_threads / BLOCK_THREADS;
    return (unsigned)MIN(resident, items / LEAST_ITEMS / BLOCK_THREADS + 1);
}

static cuda_result launch(const struct context *context, cuda_function function, unsigned blocks,
                          unsigned threads, cuda_address start, int64_t count)
{
    cuda_address total = context->total.address;
    return context->driver.launch(function, blocks, 1, 1, threads, 1, 1, 0, context->stream,
                                  (void *[]){&start, &count, &total}, NULL);
}

cuda_result support_evict(const struct context *context)
{
    int64_t vectors = (int64_t)context->zeros.bytes / VECTOR_BYTES;
    return launch(context, context->read, blocks_for(context, vectors), BLOCK_THREADS,
                  context->zeros.address, vectors);
}

cuda_result support_delay(const struct context *context, int64_t steps)
{
    return launch(context, context->read, 1, 1, context->zeros.address, steps);
}

bool support_checksum(const struct context *context, cuda_address start, size_t bytes,
                      uint64_t *checksum, struct error *error)
{
    cuda_result result =
        context->driver.fill(context->total.address, 0, sizeof *checksum, context->stream);
    if (!result)
        result = launch(context, context->checksum, blocks_for(context, (int64_t)bytes / 8),
                        BLOCK_THREADS, start, (int64_t)bytes);
    return driver_ok(&context->driver, result, "cannot take a checksum on the GPU", error) &&
           memory_download(context, checksum, context->total.address, sizeof *checksum, error);
}
