#include "tuner/cuda/memory.h"

#include <string.h>
#include <sys/param.h>

#include "tuner/base/text.h"

enum { THREAD_SHARE_BYTES = 1 << 20 };

void block_free(struct block *block, const struct context *context)
{
    if (block->address)
        context->driver.release(block->address);
    *block = (struct block){0};
}

bool block_reserve(struct block *block, const struct context *context, size_t bytes, bool exact,
                   struct error *error)
{
    if (bytes <= block->bytes && block->bytes - bytes <= (exact ? 0 : bytes + LARGE_BYTES))
        return true;
    block_free(block, context);
    cuda_address address = 0;
    if (bytes > 0 && !driver_ok(&context->driver, context->driver.allocate(&address, bytes),
                                text_bytes((double)bytes).text, error))
        return fail_at(error, "cannot allocate on the GPU");
    *block = (struct block){address, bytes};
    return true;
}

static void copy_in_parallel(char *to, const char *from, size_t bytes)
{
    int shares = (int)((bytes + THREAD_SHARE_BYTES - 1) / THREAD_SHARE_BYTES);
#pragma omp parallel for if (shares > 1)
    for (int share = 0; share < shares; share++) {
        size_t at = (size_t)share * THREAD_SHARE_BYTES;
        memcpy(to + at, from + at, MIN(THREAD_SHARE_BYTES, bytes - at));
    }
}

bool memory_upload(const struct context *context, cuda_address to, const void *from, size_t bytes,
                   struct error *error)
{
    const struct driver *driver = &context->driver;
    for (size_t at = 0; at < bytes; at += STAGING_BYTES) {
        size_t piece = MIN(STAGING_BYTES, bytes - at);
        copy_in_parallel(context->staging, (const char *)from + at, piece);
        cuda_result result = driver->upload(to + at, context->staging, piece, context->stream);
        if (!driver_ok(driver, result ? result : driver->stream_wait(context->stream),
                       "cannot copy to the GPU", error))
            return false;
    }
    return true;
}

bool memory_download(const struct context *context, void *to, cuda_address from, size_t bytes,
                     struct error *error)
{
    const struct driver *driver = &context->driver;
    for (size_t at = 0; at < bytes; at += STAGING_BYTES) {
        size_t piece = MIN(STAGING_BYTES, bytes - at);
        cuda_result result = driver->download(context->staging, from + at, piece, context->stream);
        if (!driver_ok(driver, result ? result : driver->stream_wait(context->stream),
                       "cannot copy from the GPU", error))
            return false;
        copy_in_parallel((char *)to + at, context->staging, piece);
    }
    return true;
}
