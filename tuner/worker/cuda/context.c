#include "tuner/worker/cuda/context.h"

#include "tuner/base/text.h"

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

bool context_wait(const struct context *context, struct error *error)
{
    return driver_ok(&context->driver, context->driver.context_wait(), "it failed on the GPU",
                     error);
}

bool context_is_lost(const struct context *context)
{
    return context->driver.context_wait() != 0;
}
