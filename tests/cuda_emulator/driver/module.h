/* A loaded image and its kernels. */
#pragma once

#include "tests/cuda_emulator/driver/context.h"
#include "tests/cuda_emulator/machine/machine.h"

/* Like its module's record, it outlives cuModuleUnload, so that a later use is seen. */
struct CUfunc_st {
    CUmodule module;
    const struct emulator_entry *entry;
    size_t max_dynamic_shared_bytes;
};

struct CUmod_st {
    CUcontext context;
    void *library; /* NULL once it is unloaded */
    int file;
    const struct emulator_module_info *info;
    struct range image;
    size_t static_shared_bytes;
    struct CUfunc_st *functions; /* one for each entry */
    CUmodule earlier;
};

/* Where the __shared__ variables are for the calling thread. */
struct range module_static_shared(CUmodule module);
