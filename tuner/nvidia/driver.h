/* The CUDA driver, loaded at run time. It is declared here so that hone builds with no toolkit;
 * tests/cuda/test_declarations.py holds these declarations to cuda.h.
 *
 * Symbols are named as the library exports them, after cuda.h's macros: the bare cuMemAlloc takes
 * a 32-bit size. All are in every driver from CUDA 12.0 on. */
#pragma once

#include <stdint.h>

#include "tuner/base/error.h"
#include "tuner/nvidia/symbols.h"

typedef unsigned cuda_result; /* 0 is success */
typedef unsigned long long cuda_address;
/* Physical memory, which has no address until it is mapped. */
typedef unsigned long long cuda_pages;
typedef struct CUctx_st *cuda_context;
typedef struct CUstream_st *cuda_stream;
typedef struct CUevent_st *cuda_event;
typedef struct CUmod_st *cuda_module;
typedef struct CUfunc_st *cuda_function;
typedef struct CUgraph_st *cuda_graph;
typedef struct CUgraphExec_st *cuda_runnable_graph;
struct CUuuid_st;
struct CUmemAllocationProp_st;
struct CUmemAccessDesc_st;
struct CUlaunchConfig_st;
struct CUtensorMap_st;

/* These have the layouts of CUmemAllocationProp and CUmemAccessDesc. */
struct cuda_memory_kind {
    unsigned type, handle_types, location_type;
    int device;
    void *windows_attributes;
    unsigned char flags[8];
};
struct cuda_memory_access {
    unsigned location_type;
    int device;
    unsigned flags;
};

/* These have the layouts of CUlaunchAttribute, with a cluster as its value, of CUlaunchConfig, and
 * of CUtensorMap. */
struct cuda_launch_attribute {
    unsigned id;
    _Alignas(8) unsigned cluster[3];
    char unused[52];
};
struct cuda_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    cuda_stream stream;
    const struct cuda_launch_attribute *attributes;
    unsigned attribute_count;
};
struct cuda_tensor_map {
    _Alignas(128) unsigned long long opaque[16];
};

/* DRIVER_X is cuda.h's CU_X, and DRIVER_ERROR_X its CUDA_ERROR_X. */
enum {
    DRIVER_ERROR_STUB_LIBRARY = 34,
    DRIVER_ERROR_NO_DEVICE = 100,
    DRIVER_CTX_SCHED_BLOCKING_SYNC = 4,
    DRIVER_EVENT_RECORD_EXTERNAL = 1,
    DRIVER_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
    DRIVER_STREAM_CAPTURE_MODE_RELAXED = 2,
    DRIVER_MEM_ALLOCATION_TYPE_PINNED = 1,
    DRIVER_MEM_LOCATION_TYPE_DEVICE = 1,
    DRIVER_MEM_ALLOC_GRANULARITY_MINIMUM = 0,
    DRIVER_MEM_ACCESS_FLAGS_PROT_READWRITE = 3,
    DRIVER_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4,
    DRIVER_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
    DRIVER_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    DRIVER_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK = 12,
    DRIVER_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    DRIVER_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    DRIVER_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    DRIVER_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    DRIVER_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    DRIVER_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
};

/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuda_result, init, cuInit, (unsigned))                                                       \
    X(cuda_result, get_version, cuDriverGetVersion, (int *))                                       \
    X(cuda_result, error_name, cuGetErrorName, (cuda_result, const char **))                       \
    X(cuda_result, error_text, cuGetErrorString, (cuda_result, const char **))                     \
    X(cuda_result, device_count, cuDeviceGetCount, (int *))                                        \
    X(cuda_result, device_get, cuDeviceGet, (int *, int))                                          \
    X(cuda_result, device_name, cuDeviceGetName, (char *, int, int))                               \
    X(cuda_result, device_uuid, cuDeviceGetUuid_v2, (struct CUuuid_st *, int))                     \
    X(cuda_result, device_memory, cuDeviceTotalMem_v2, (size_t *, int))                            \
    X(cuda_result, device_attribute, cuDeviceGetAttribute, (int *, unsigned, int))                 \
    X(cuda_result, context_flags, cuDevicePrimaryCtxSetFlags_v2, (int, unsigned))                  \
    X(cuda_result, context_retain, cuDevicePrimaryCtxRetain, (cuda_context *, int))                \
    X(cuda_result, context_use, cuCtxSetCurrent, (cuda_context))                                   \
    X(cuda_result, context_wait, cuCtxSynchronize, (void))                                         \
    X(cuda_result, stream_create, cuStreamCreate, (cuda_stream *, unsigned))                       \
    X(cuda_result, stream_wait, cuStreamSynchronize, (cuda_stream))                                \
    X(cuda_result, event_create, cuEventCreate, (cuda_event *, unsigned))                          \
    X(cuda_result, event_record, cuEventRecordWithFlags, (cuda_event, cuda_stream, unsigned))      \
    X(cuda_result, event_elapsed_ms, cuEventElapsedTime, (float *, cuda_event, cuda_event))        \
    X(cuda_result, allocate, cuMemAlloc_v2, (cuda_address *, size_t))                              \
    X(cuda_result, release, cuMemFree_v2, (cuda_address))                                          \
    X(cuda_result, page_bytes, cuMemGetAllocationGranularity,                                      \
      (size_t *, const struct CUmemAllocationProp_st *, unsigned))                                 \
    X(cuda_result, addresses_reserve, cuMemAddressReserve,                                         \
      (cuda_address *, size_t, size_t, cuda_address, unsigned long long))                          \
    X(cuda_result, addresses_release, cuMemAddressFree, (cuda_address, size_t))                    \
    X(cuda_result, pages_create, cuMemCreate,                                                      \
      (cuda_pages *, size_t, const struct CUmemAllocationProp_st *, unsigned long long))           \
    X(cuda_result, pages_release, cuMemRelease, (cuda_pages))                                      \
    X(cuda_result, map, cuMemMap, (cuda_address, size_t, size_t, cuda_pages, unsigned long long))  \
    X(cuda_result, unmap, cuMemUnmap, (cuda_address, size_t))                                      \
    X(cuda_result, set_access, cuMemSetAccess,                                                     \
      (cuda_address, size_t, const struct CUmemAccessDesc_st *, size_t))                           \
    X(cuda_result, allocate_pinned, cuMemAllocHost_v2, (void **, size_t))                          \
    X(cuda_result, release_pinned, cuMemFreeHost, (void *))                                        \
    X(cuda_result, upload, cuMemcpyHtoDAsync_v2, (cuda_address, const void *, size_t, cuda_stream))\
    X(cuda_result, download, cuMemcpyDtoHAsync_v2, (void *, cuda_address, size_t, cuda_stream))    \
    X(cuda_result, copy, cuMemcpyDtoDAsync_v2, (cuda_address, cuda_address, size_t, cuda_stream))  \
    X(cuda_result, fill, cuMemsetD8Async, (cuda_address, unsigned char, size_t, cuda_stream))      \
    X(cuda_result, module_load, cuModuleLoadData, (cuda_module *, const void *))                   \
    X(cuda_result, module_unload, cuModuleUnload, (cuda_module))                                   \
    X(cuda_result, module_function, cuModuleGetFunction,                                           \
      (cuda_function *, cuda_module, const char *))                                                \
    X(cuda_result, module_global, cuModuleGetGlobal_v2,                                            \
      (cuda_address *, size_t *, cuda_module, const char *))                                       \
    X(cuda_result, function_set, cuFuncSetAttribute, (cuda_function, unsigned, int))               \
    X(cuda_result, resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor,                   \
      (int *, cuda_function, int, size_t))                                                         \
    X(cuda_result, launch, cuLaunchKernel,                                                         \
      (cuda_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,        \
       cuda_stream, void **, void **))                                                             \
    X(cuda_result, launch_configured, cuLaunchKernelEx,                                            \
      (const struct CUlaunchConfig_st *, cuda_function, void **, void **))                         \
    X(cuda_result, encode_tensor_map, cuTensorMapEncodeTiled,                                      \
      (struct CUtensorMap_st *, unsigned, uint32_t, void *, const uint64_t *, const uint64_t *,    \
       const uint32_t *, const uint32_t *, unsigned, unsigned, unsigned, unsigned))                \
    X(cuda_result, capture_begin, cuStreamBeginCapture_v2, (cuda_stream, unsigned))                \
    X(cuda_result, capture_end, cuStreamEndCapture, (cuda_stream, cuda_graph *))                   \
    X(cuda_result, graph_instantiate, cuGraphInstantiateWithFlags,                                 \
      (cuda_runnable_graph *, cuda_graph, unsigned long long))                                     \
    X(cuda_result, graph_upload, cuGraphUpload, (cuda_runnable_graph, cuda_stream))                \
    X(cuda_result, graph_launch, cuGraphLaunch, (cuda_runnable_graph, cuda_stream))                \
    X(cuda_result, runnable_graph_destroy, cuGraphExecDestroy, (cuda_runnable_graph))              \
    X(cuda_result, graph_destroy, cuGraphDestroy, (cuda_graph))

/* These are NULL before CUDA 12.4. */
#define DRIVER_OPTIONAL_FUNCTIONS(X)                                                               \
    X(cuda_result, parameter_info, cuFuncGetParamInfo, (cuda_function, size_t, size_t *, size_t *))
/* clang-format on */

struct driver {
    DRIVER_FUNCTIONS(SYMBOL_MEMBER)
    DRIVER_OPTIONAL_FUNCTIONS(SYMBOL_MEMBER)
    const char *path; /* This is the path as the loader has it. */
    int version;      /* This is the version of CUDA: 12040 is 12.4. */
};

/* Loads and starts the driver, for the life of the process, which must not fork afterwards. */
bool driver_open(struct driver *driver, struct error *error);

/* Whether the result is success. If not, the error is `what`, then the driver's words. */
bool driver_ok(const struct driver *driver, cuda_result result, const char *what,
               struct error *error);
