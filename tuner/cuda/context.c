#include "tuner/cuda/context.h"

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

/* The stream is a blocking one, so that work which a library sends to the default stream by mistake
 * still falls between the events. */
static cuda_result equip(struct context *context, int device)
{
    const struct driver *driver = &context->driver;
    unsigned char uuid[16];
    cuda_result result = driver->stream_create(&context->stream, 0);
    if (!result)
        result = driver->event_create(&context->start, 0);
    if (!result)
        result = driver->event_create(&context->stop, 0);
    if (!result)
        result = driver->device_attribute(&context->l2_bytes, DRIVER_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
                                          device);
    if (!result)
        result = driver->device_attribute(
            &context->sm_threads, DRIVER_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);
    if (!result)
        result = driver->device_uuid((struct CUuuid_st *)uuid, device);
    if (!result)
        monitor_open(&context->monitor, uuid);
    return result;
}

bool context_open(struct context *context, int ordinal, struct error *error)
{
    struct driver *driver = &context->driver;
    int device = 0;
    return driver_open(driver, error) &&
           driver_ok(driver, driver->device_get(&device, ordinal), "the GPU is gone", error) &&
           take_primary(driver, device, error) &&
           driver_ok(driver, equip(context, device), "cannot set up the CUDA context", error);
}

bool context_wait(const struct context *context, struct error *error)
{
    return driver_ok(&context->driver, context->driver.context_wait(), "it failed on the GPU",
                     error);
}

bool context_is_lost(const struct context *context)
{
    return context->driver.context_wait() != 0;
}
