#include "tuner/worker/cuda/memory.h"

#include <string.h>
#include <sys/param.h>

#include "tuner/base/text.h"

enum { THREAD_SHARE_BYTES = 1 << 20 };

void block_free(struct block *block, const struct context *context)
{
    const struct driver *driver = &context->driver;
    if (block->fence_bytes) {
        driver->context_wait(); /* Unmapping, unlike freeing, need not wait for work. */
        driver->unmap(block->address, block->bytes);
        driver->addresses_release(block->address - block->fence_bytes,
                                  block->bytes + 2 * block->fence_bytes);
    } else if (block->address) {
        driver->release(block->address);
    }
    *block = (struct block){0};
}

static bool block_suits(const struct block *block, size_t bytes, bool exact)
{
    return bytes <= block->bytes && block->bytes - bytes <= (exact ? 0 : bytes + LARGE_BYTES);
}

bool block_reserve(struct block *block, const struct context *context, size_t bytes, bool exact,
                   struct error *error)
{
    if (block_suits(block, bytes, exact))
        return true;
    block_free(block, context);
    cuda_address address = 0;
    if (bytes > 0 && !driver_ok(&context->driver, context->driver.allocate(&address, bytes),
                                text_bytes((double)bytes).text, error))
        return fail_at(error, "cannot allocate on the GPU");
    *block = (struct block){.address = address, .bytes = bytes};
    return true;
}

/* Maps whole pages to the middle of a range of addresses that is two pages longer. */
static bool map_fenced(struct block *block, const struct context *context, size_t bytes)
{
    const struct driver *driver = &context->driver;
    const struct cuda_memory_kind kind = {.type = DRIVER_MEM_ALLOCATION_TYPE_PINNED,
                                          .location_type = DRIVER_MEM_LOCATION_TYPE_DEVICE,
                                          .device = context->device};
    const struct cuda_memory_access access = {DRIVER_MEM_LOCATION_TYPE_DEVICE, context->device,
                                              DRIVER_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t page_bytes = 0;
    cuda_address range = 0;
    cuda_pages pages = 0;
    if (driver->page_bytes(&page_bytes, (const void *)&kind,
                           DRIVER_MEM_ALLOC_GRANULARITY_MINIMUM) != 0)
        return false;
    bytes = roundup(bytes, page_bytes);
    if (driver->addresses_reserve(&range, bytes + 2 * page_bytes, page_bytes, 0, 0) != 0)
        return false;
    *block = (struct block){range + page_bytes, bytes, page_bytes};
    if (driver->pages_create(&pages, bytes, (const void *)&kind, 0) != 0)
        return false;
    cuda_result result = driver->map(block->address, bytes, 0, pages, 0);
    driver->pages_release(pages); /* The pages last until they are unmapped. */
    return result == 0 && driver->set_access(block->address, bytes, (const void *)&access, 1) == 0;
}

bool block_reserve_fenced(struct block *block, const struct context *context, size_t bytes,
                          struct error *error)
{
    if (block->fence_bytes && block_suits(block, bytes, false))
        return true;
    block_free(block, context);
    if (map_fenced(block, context, bytes))
        return true;
    block_free(block, context);
    return block_reserve(block, context, bytes, true, error);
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
