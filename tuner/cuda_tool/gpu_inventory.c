#include "tuner/nvidia/gpu_inventory.h"

#include "tuner/base/text.h"
#include "tuner/cuda_tool/toolkit.h"
#include "tuner/nvidia/monitor.h"

static bool read_limits(const struct driver *driver, int device, struct gpu_limits *limits,
                        struct error *error)
{
    const struct {
        unsigned attribute;
        int *value;
    } wanted[] = {
        {DRIVER_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, &limits->block_registers},
        {DRIVER_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &limits->block_shared_bytes},
        {DRIVER_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &limits->sm_threads},
        {DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->sms},
        {DRIVER_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &limits->l2_bytes},
        {DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &limits->major},
        {DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &limits->minor},
    };
    for (size_t i = 0; i < LENGTH(wanted); i++)
        if (!driver_ok(driver,
                       driver->device_attribute(wanted[i].value, wanted[i].attribute, device),
                       "cannot read the GPU's limits", error))
            return false;
    return true;
}

static bool examine(const struct driver *driver, int ordinal, char *python_path, struct gpu *gpu,
                    struct error *error)
{
    static const char what[] = "cannot identify the GPU";
    int device = 0;
    unsigned char uuid[16];
    if (!driver_ok(driver, driver->device_get(&device, ordinal), what, error) ||
        !driver_ok(driver, driver->device_name(gpu->model, sizeof gpu->model - 1, device), what,
                   error) ||
        !driver_ok(driver, driver->device_uuid((struct CUuuid_st *)uuid, device), what, error) ||
        !driver_ok(driver, driver->device_memory(&gpu->memory_bytes, device), what, error) ||
        !read_limits(driver, device, &gpu->limits, error))
        return false;
    struct monitor monitor;
    monitor_open(&monitor, uuid);
    text_format(gpu->driver, sizeof gpu->driver, "CUDA %d.%d", driver->version / 1000,
                driver->version % 1000 / 10);
    text_copy(gpu->driver_path, sizeof gpu->driver_path, driver->path);
    monitor_describe(&monitor, gpu->driver, sizeof gpu->driver);
    return toolkit_find(&gpu->toolkit, driver->version, gpu_compute_capability(&gpu->limits),
                        python_path, error);
}

void gpu_inventory_take(struct gpu_inventory *gpu_inventory)
{
    struct driver driver;
    char python_path[PYTHON_PATH_BYTES] = "";
    int count = 0;
    if (!driver_open(&driver, &gpu_inventory->why_none) ||
        !driver_ok(&driver, driver.device_count(&count), "cannot count the GPUs",
                   &gpu_inventory->why_none))
        return;
    error_set(&gpu_inventory->why_none, ERROR_UNAVAILABLE, NULL,
              "the NVIDIA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    for (int ordinal = 0; ordinal < count && ordinal < MAX_GPUS; ordinal++) {
        struct gpu *gpu = &gpu_inventory->gpus[gpu_inventory->count++];
        gpu->usable = examine(&driver, ordinal, python_path, gpu, &gpu->why_not);
    }
}
