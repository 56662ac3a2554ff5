/* A kernel's limits, and its launch. */
#include <string.h>

#include "tests/cuda_emulator/driver/module.h"
#include "tests/cuda_emulator/driver/stream.h"
#include "tests/cuda_emulator/settings.h"

enum { MAX_PARAMETER_BYTES = 4096, PARAMETER_ALIGNMENT = 16, MAX_BLOCKS_PER_SM = 32 };
enum { MAX_CLUSTER_BLOCKS = 8 };

struct launch {
    CUfunction function;
    struct grid grid;
    _Alignas(PARAMETER_ALIGNMENT) unsigned char parameters[MAX_PARAMETER_BYTES];
};

static CUresult function_enter(const char *name, CUfunction function)
{
    REQUIRE(context_enter(name, 0));
    return function && function->module->library && function->module->context == context_current()
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_HANDLE;
}

static size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t offset_of(const struct emulator_entry *entry, size_t parameter)
{
    size_t offset = 0;
    for (size_t i = 0; i < parameter; i++)
        offset += round_up(entry->parameter_bytes[i], PARAMETER_ALIGNMENT);
    return offset;
}

/* Registers are given out by the warp, 8 for each thread at a time. */
static size_t blocks_by_registers(CUfunction function, size_t threads)
{
    size_t each = round_up((size_t)function->module->info->registers, 8);
    return (size_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK) /
           (each * round_up(threads, WARP_SIZE));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    REQUIRE(function_enter(__func__, hfunc));
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
        (size_t)value + hfunc->module->static_shared_bytes > MAX_SHARED_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    hfunc->max_dynamic_shared_bytes = (size_t)value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    REQUIRE(function_enter(__func__, func));
    if (paramIndex >= func->entry->parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    *paramOffset = offset_of(func->entry, paramIndex);
    if (paramSize)
        *paramSize = func->entry->parameter_bytes[paramIndex];
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    REQUIRE(function_enter(__func__, func));
    if (blockSize < 1)
        return CUDA_ERROR_INVALID_VALUE;
    size_t threads = round_up((size_t)blockSize, WARP_SIZE);
    size_t sm_threads =
        (size_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    size_t sm_bytes =
        (size_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    size_t block_bytes =
        func->module->static_shared_bytes + dynamicSMemSize + sm_bytes - MAX_SHARED_BYTES;
    size_t blocks = lesser(lesser(sm_threads / threads, sm_bytes / block_bytes),
                           lesser(blocks_by_registers(func, threads), MAX_BLOCKS_PER_SM));
    *numBlocks = dynamicSMemSize > func->max_dynamic_shared_bytes ? 0 : (int)blocks;
    return CUDA_SUCCESS;
}

/* The limits of y and z are the attributes that follow that of x. */
static bool fits(struct emulator_index size, CUdevice_attribute limit_of_x)
{
    const unsigned sizes[] = {size.x, size.y, size.z};
    for (unsigned i = 0; i < 3; i++)
        if (sizes[i] < 1 || sizes[i] > (unsigned)device_attribute(limit_of_x + i))
            return false;
    return true;
}

static CUresult check_limits(CUfunction function, const struct grid *grid)
{
    size_t threads = (size_t)grid->block_size.x * grid->block_size.y * grid->block_size.z;
    size_t bound = (size_t)function->entry->max_threads;
    if (!fits(grid->size, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) ||
        !fits(grid->block_size, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) ||
        threads > MAX_BLOCK_THREADS || (bound && threads > bound) ||
        grid->dynamic_shared_bytes > function->max_dynamic_shared_bytes ||
        offset_of(function->entry, function->entry->parameter_count) > MAX_PARAMETER_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    return blocks_by_registers(function, threads) ? CUDA_SUCCESS
                                                  : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}

static uint64_t run_launch(void *task)
{
    struct launch *launch = task;
    CUmodule module = launch->function->module;
    if (!module->library) {
        context_kill(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a graph uses a module that is unloaded");
        return 0;
    }
    const struct emulator_entry *entry = launch->function->entry;
    void *parameters[EMULATOR_MAX_PARAMETERS];
    for (size_t i = 0; i < entry->parameter_count; i++)
        parameters[i] = launch->parameters + offset_of(entry, i);
    struct grid grid = launch->grid;
    grid.call = entry->call;
    grid.parameters = parameters;
    grid.image = module->image;
    grid.static_shared = module_static_shared(module);
    uint64_t took_ns = machine_run(&grid);
    context_trace(entry->name, took_ns);
    return took_ns;
}

static CUresult start(CUfunction function, struct grid grid, CUstream stream, void **parameters,
                      void **extra)
{
    const struct emulator_entry *entry = function->entry;
    struct launch launch = {.function = function, .grid = grid};
    REQUIRE(check_limits(function, &grid));
    if (extra || (!parameters && entry->parameter_count > 0))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < entry->parameter_count; i++)
        memcpy(launch.parameters + offset_of(entry, i), parameters[i], entry->parameter_bytes[i]);
    return stream_enqueue(stream, run_launch, &launch, sizeof launch);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    REQUIRE(function_enter(__func__, f));
    struct grid grid = {.size = {gridDimX, gridDimY, gridDimZ},
                        .block_size = {blockDimX, blockDimY, blockDimZ},
                        .cluster_size = {1, 1, 1},
                        .dynamic_shared_bytes = sharedMemBytes};
    return start(f, grid, hStream, kernelParams, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    REQUIRE(function_enter(__func__, f));
    if (config->numAttrs != 1 || config->attrs->id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
        setting("CAPABILITY", 90) < 90)
        return CUDA_ERROR_NOT_SUPPORTED;
    const CUlaunchAttributeValue *value = &config->attrs->value;
    struct emulator_index cluster = {value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    unsigned blocks = cluster.x * cluster.y * cluster.z;
    if (blocks < 1 || blocks > MAX_CLUSTER_BLOCKS || config->gridDimX % cluster.x ||
        config->gridDimY % cluster.y || config->gridDimZ % cluster.z)
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    struct grid grid = {.size = {config->gridDimX, config->gridDimY, config->gridDimZ},
                        .block_size = {config->blockDimX, config->blockDimY, config->blockDimZ},
                        .cluster_size = cluster,
                        .dynamic_shared_bytes = config->sharedMemBytes};
    return start(f, grid, config->hStream, kernelParams, extra);
}
