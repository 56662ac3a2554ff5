#include "tuner/worker/cuda/context.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tuner/base/file.h"
#include "tuner/nvidia/cubin_report.h"
#include "tuner/worker/buffer.h"

enum { STAGING_BYTES = 16 << 20, THREAD_SHARE_BYTES = 1 << 20, MAX_CUBIN_BYTES = 1 << 30 };

/* The primary context is the one that libraries use. Waiting on it sleeps, which leaves the cores
 * to the compilers. */
static bool take_primary(const struct driver *driver, int device, struct error *error)
{
    static const char what[] = "cannot make a CUDA context";
    cuda_context primary = NULL;
    return driver_ok(driver, driver->context_flags(device, DRIVER_CTX_SCHED_BLOCKING_SYNC), what,
                     error) &&
           driver_ok(driver, driver->context_retain(&primary, device), what, error) &&
           driver_ok(driver, driver->context_use(primary), what, error);
}

static cuda_result examine(struct context *context, int device)
{
    const struct driver *driver = &context->driver;
    unsigned char uuid[16];
    int clock_khz = 0;
    const struct {
        unsigned attribute;
        int *value;
    } wanted[] = {
        {DRIVER_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &context->l2_bytes},
        {DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &context->sms},
        {DRIVER_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &context->sm_threads},
        {DRIVER_DEVICE_ATTRIBUTE_CLOCK_RATE, &clock_khz},
    };
    cuda_result result = driver->device_uuid((struct CUuuid_st *)uuid, device);
    for (size_t i = 0; !result && i < LENGTH(wanted); i++)
        result = driver->device_attribute(wanted[i].value, wanted[i].attribute, device);
    if (!result)
        monitor_open(&context->monitor, uuid);
    context->monitor.rated_clock_mhz = clock_khz / 1e3;
    return result;
}

/* The stream is a blocking one, so that work which a library sends to the default stream by mistake
 * still falls between the events. */
static cuda_result create_stream_and_events(struct context *context)
{
    const struct driver *driver = &context->driver;
    cuda_result result = driver->stream_create(&context->stream, 0);
    if (!result)
        result = driver->event_create(&context->start, 0);
    if (!result)
        result = driver->event_create(&context->stop, 0);
    return result ? result : driver->allocate_pinned(&context->staging, STAGING_BYTES);
}

bool context_open(struct context *context, int ordinal, struct error *error)
{
    struct driver *driver = &context->driver;
    int device = 0;
    if (!driver_open(driver, error) ||
        !driver_ok(driver, driver->device_get(&device, ordinal), "the GPU is gone", error) ||
        !driver_ok(driver, examine(context, device), "cannot read the GPU's limits", error))
        return false;
    context->device = device;
    struct process_list before = monitor_list_processes(&context->monitor);
    if (!take_primary(driver, device, error))
        return false;
    monitor_find_own_process(&context->monitor, &before);
    return driver_ok(driver, create_stream_and_events(context), "cannot set up the CUDA context",
                     error);
}

/* The image is aligned as the report is, and is kept, as a lazy driver may read it later. */
static bool read_cubin(struct open_module *cubin, const char *path, struct error *error)
{
    size_t bytes = 0, alignment = alignof(struct cubin_report);
    char *file = file_read(path, MAX_CUBIN_BYTES, &bytes, error);
    void *image = NULL;
    if (file && bytes <= sizeof(struct cubin_report))
        error_set(error, ERROR_SYSTEM, NULL, "%s is damaged: delete it", path);
    else if (file)
        image = allocated(aligned_alloc(alignment, roundup(bytes + 1, alignment)), error);
    if (image)
        memcpy(image, file, bytes + 1);
    free(file);
    cubin->contents = image;
    return image && cubin_report_read(image, path, error);
}

const struct open_module *context_cubin(struct context *context, const char *path,
                                        struct error *error)
{
    const struct driver *driver = &context->driver;
    struct open_module *cubin = modules_find(&context->cubins, path);
    if (strcmp(cubin->path, path) == 0)
        return cubin;
    if (cubin->handle)
        driver->module_unload(cubin->handle);
    free(cubin->contents);
    *cubin = (struct open_module){.last_use = cubin->last_use};
    cuda_module module = NULL;
    if (!read_cubin(cubin, path, error) ||
        !driver_ok(driver, driver->module_load(&module, (struct cubin_report *)cubin->contents + 1),
                   "cannot load it", error))
        return NULL;
    cubin->handle = module;
    text_copy(cubin->path, sizeof cubin->path, path);
    return cubin;
}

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
