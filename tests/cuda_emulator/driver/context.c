#include "tests/cuda_emulator/driver/context.h"

#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "tests/cuda_emulator/settings.h"

struct CUctx_st {
    int holders;
};

static struct {
    pid_t initialised_in; /* a forked child cannot use its parent's driver */
    struct CUctx_st contexts[MAX_DEVICES];
    CUresult fault;
    char fault_message[512];
} driver;

static _Thread_local CUcontext current;

void context_trace(const char *function, size_t bytes)
{
    const char *path = getenv("HONE_EMULATOR_TRACE");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (file) {
        fprintf(file, "%d %s %zu\n", getpid(), function, bytes);
        fclose(file);
    }
}

CUresult device_enter(const char *function, CUdevice device)
{
    context_trace(function, 0);
    if (driver.initialised_in != getpid())
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < setting_device_count() ? CUDA_SUCCESS
                                                          : CUDA_ERROR_INVALID_DEVICE;
}

CUresult context_enter(const char *function, size_t bytes)
{
    context_trace(function, bytes);
    if (driver.initialised_in != getpid())
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!current)
        return CUDA_ERROR_INVALID_CONTEXT;
    return current->holders > 0 ? driver.fault : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUcontext context_current(void)
{
    return current;
}

void context_kill(CUresult code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(driver.fault_message, sizeof driver.fault_message, format, arguments);
    va_end(arguments);
    driver.fault = code;
}

bool context_is_dead(void)
{
    return driver.fault != CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags)
{
    context_trace(__func__, 0);
    if (Flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    const char *device_file = getenv("HONE_EMULATOR_DEVICE_FILE");
    int file = device_file ? open(device_file, O_RDWR | O_CLOEXEC) : -1;
    if (file >= 0)
        close(file);
    if (setting_device_count() < 1 || (device_file && file < 0))
        return CUDA_ERROR_NO_DEVICE;
    driver.initialised_in = driver.initialised_in ? driver.initialised_in : getpid();
    return driver.initialised_in == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags)
{
    REQUIRE(device_enter(__func__, dev));
    return flags & ~(unsigned)CU_CTX_FLAGS_MASK ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    REQUIRE(device_enter(__func__, dev));
    if (dev == setting("BUSY_DEVICE", -1))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    *pctx = &driver.contexts[dev];
    driver.contexts[dev].holders++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    REQUIRE(device_enter(__func__, dev));
    if (driver.contexts[dev].holders == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    driver.contexts[dev].holders--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    REQUIRE(device_enter(__func__, 0));
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = current;
    return CUDA_SUCCESS;
}

#define ERROR(name, text)                                                                          \
    {                                                                                              \
        CUDA_##name, "CUDA_" #name, text                                                           \
    }

static const struct error_text {
    CUresult code;
    const char *name, *text;
} error_texts[] = {
    ERROR(SUCCESS, "no error"),
    ERROR(ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(ERROR_NOT_INITIALIZED, "initialization error"),
    ERROR(ERROR_DEVICE_UNAVAILABLE, "the device is busy or unavailable"),
    ERROR(ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(ERROR_INVALID_DEVICE, "invalid device ordinal"),
    ERROR(ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(ERROR_INVALID_CONTEXT, "invalid device context"),
    ERROR(ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    ERROR(ERROR_INVALID_HANDLE, "invalid resource handle"),
    ERROR(ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    ERROR(ERROR_NOT_FOUND, "named symbol not found"),
    ERROR(ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    ERROR(ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    ERROR(ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    ERROR(ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    ERROR(ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    ERROR(ERROR_STREAM_CAPTURE_INVALIDATED, "a previous error has invalidated the capture"),
    ERROR(ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    ERROR(ERROR_CAPTURED_EVENT, "the event was last recorded in a capturing stream"),
};

static struct error_text text_of(CUresult code)
{
    for (size_t i = 0; i < sizeof error_texts / sizeof *error_texts; i++)
        if (error_texts[i].code == code)
            return error_texts[i];
    return (struct error_text){0};
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = text_of(error).name;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = context_is_dead() && error == driver.fault ? driver.fault_message : text_of(error).text;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
