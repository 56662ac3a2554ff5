#include "tuner/worker/cuda/support.h"

#include <sys/param.h>

enum { BLOCK_THREADS = 256, VECTOR_BYTES = 16, LEAST_ITEMS = 8 };

static bool allocate(struct support *support, struct error *error)
{
    const struct context *context = support->context;
    /* Twice the cache, as it does not evict strictly by age. */
    size_t bytes = MAX(2 * (size_t)context->l2_bytes, (size_t)MAX_DELAY_STEPS * VECTOR_BYTES);
    return block_reserve(&support->zeros, context, bytes, true, error) &&
           driver_ok(&context->driver,
                     context->driver.fill(support->zeros.address, 0, bytes, context->stream),
                     "cannot fill memory on the GPU", error) &&
           block_reserve(&support->total, context, sizeof(uint64_t), true, error);
}

bool support_bind(struct support *support, const struct context *context, struct cubins *cubins,
                  const char *module, struct error *error)
{
    const struct driver *driver = &context->driver;
    const struct cubin *cubin = cubins_get(cubins, context, module, error);
    support->context = context;
    if (!cubin ||
        !driver_ok(driver, driver->module_function(&support->read, cubin->module, "hone_read"),
                   "hone_read", error) ||
        !driver_ok(driver,
                   driver->module_function(&support->checksum, cubin->module, "hone_checksum"),
                   "hone_checksum", error))
        return fail_at(error, "hone's own module for the GPU");
    return support->total.address || allocate(support, error);
}

/* Returns enough blocks to fill the card, unless each thread would then have almost no work. */
static unsigned blocks_for(const struct context *context, int64_t items)
{
    int64_t resident = (int64_t)context->sms * context->sm_threads / BLOCK_THREADS;
    return (unsigned)MIN(resident, items / LEAST_ITEMS / BLOCK_THREADS + 1);
}

static cuda_result launch(const struct support *support, cuda_function function, unsigned blocks,
                          unsigned threads, cuda_address start, int64_t count)
{
    cuda_address total = support->total.address;
    return support->context->driver.launch(function, blocks, 1, 1, threads, 1, 1, 0,
                                           support->context->stream,
                                           (void *[]){&start, &count, &total}, NULL);
}

cuda_result support_evict(const struct support *support)
{
    int64_t vectors = (int64_t)support->zeros.bytes / VECTOR_BYTES;
    return launch(support, support->read, blocks_for(support->context, vectors), BLOCK_THREADS,
                  support->zeros.address, vectors);
}

cuda_result support_delay(const struct support *support, int64_t steps)
{
    return launch(support, support->read, 1, 1, support->zeros.address, steps);
}

bool support_checksum(const struct support *support, cuda_address start, size_t bytes,
                      uint64_t *checksum, struct error *error)
{
    const struct context *context = support->context;
    cuda_result result =
        context->driver.fill(support->total.address, 0, sizeof *checksum, context->stream);
    if (!result)
        result = launch(support, support->checksum, blocks_for(context, (int64_t)bytes / 8),
                        BLOCK_THREADS, start, (int64_t)bytes);
    return driver_ok(&context->driver, result, "cannot take a checksum on the GPU", error) &&
           memory_download(context, checksum, support->total.address, sizeof *checksum, error);
}
