/* The GPUs of this machine, and the toolkit for each. `hone-cuda probe` finds them and writes this
 * struct to its channel, so that the daemon never loads the driver: it forks, and a driver that
 * hangs or crashes must not take it along. */
#pragma once

#include <limits.h>

#include "tuner/base/error.h"
#include "tuner/nvidia/driver.h"

enum { MAX_GPUS = 31, MAX_TOOLKIT_HOMES = 6, TOOLKIT_PATH_SIZE = 1024 };

struct gpu_limits {
    int block_registers;
    int block_shared_bytes; /* This is the limit for a kernel that opts in. */
    int sm_threads;
    int sms, l2_bytes;
    int major, minor; /* These make up the compute capability. */
};

struct toolkit {
    char nvrtc[TOOLKIT_PATH_SIZE];
    char nvrtc_version[128];
    int nvrtc_release; /* 1209 is 12.9 */
    /* The folders of headers and libraries. A toolkit has one pair, and the wheels of CUDA 12 have
     * one for each library. */
    struct toolkit_home {
        char headers[TOOLKIT_PATH_SIZE], libraries[TOOLKIT_PATH_SIZE];
    } homes[MAX_TOOLKIT_HOMES];
    size_t home_count;
    /* Each path is empty if there is none. A version is like "13.0.88". */
    char nvcc[TOOLKIT_PATH_SIZE], nvcc_version[32];
    char cutlass[TOOLKIT_PATH_SIZE], cutlass_version[32]; /* This is the folder of its headers. */
};

struct gpu {
    bool usable;
    struct error why_not;
    char model[128];
    char driver[160]; /* The version, with the power limit. */
    char driver_path[TOOLKIT_PATH_SIZE];
    size_t memory_bytes;
    struct gpu_limits limits;
    struct toolkit toolkit;
};

struct gpu_inventory {
    size_t count;
    struct error why_none;
    struct gpu gpus[MAX_GPUS]; /* They are in the order of CUDA's ordinals. */
};

static inline int gpu_compute_capability(const struct gpu_limits *limits)
{
    return 10 * limits->major + limits->minor;
}
