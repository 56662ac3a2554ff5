/* What the devices say of themselves: an H100's limits, with few SMs and a small cache. */
#include "tests/cuda_emulator/driver/context.h"
#include "tests/cuda_emulator/machine/machine.h"
#include "tests/cuda_emulator/settings.h"

int device_attribute(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
        return MAX_BLOCK_THREADS;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
        return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
        return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
        return UINT16_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return STATIC_SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return MAX_SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return MAX_SHARED_BYTES + 1024;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
        return WARP_SIZE;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
        return 1 << 16;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return 2048;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return (int)setting("SMS", 4);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return (int)setting("L2_BYTES", 4096);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return 1980000;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return (int)setting("CAPABILITY", 90) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return (int)setting("CAPABILITY", 90) % 10;
    default:
        return -1;
    }
}

size_t device_memory_bytes(void)
{
    return (size_t)setting("MEMORY_MIB", 2048) << 20;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)setting("CUDA_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    REQUIRE(device_enter(__func__, 0));
    *count = setting_device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    REQUIRE(device_enter(__func__, ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    REQUIRE(device_enter(__func__, dev));
    snprintf(name, (size_t)len, "Emulated GPU (runs on the CPU)");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    REQUIRE(device_enter(__func__, dev));
    device_uuid(dev, (unsigned char *)uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    REQUIRE(device_enter(__func__, dev));
    *bytes = device_memory_bytes();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    REQUIRE(device_enter(__func__, dev));
    *pi = device_attribute(attrib);
    return *pi < 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
