/* What the two toolchains for CUDA C++ share. */
#pragma once

#include "tuner/toolchain/toolchain.h"

#define PTXAS_OPTION                                                                               \
    "(-v|-O[0-4]|--?(opt-level|maxrregcount|dlcm|dscm|def-(load|store)-cache|fmad|warn-[a-z-]+|"   \
    "allow-expensive-optimizations|register-usage-level|(max|min)n[a-z]+)(=[a-z0-9]+)?)"
#define PTXAS_PATTERN "(--ptxas-options|-Xptxas)[= ]" PTXAS_OPTION "([, ]" PTXAS_OPTION ")*"

#define CUDA_TYPE_NAMES                                                                            \
    {                                                                                              \
        [TYPE_C64] = "float2", [TYPE_C128] = "double2", [TYPE_F16] = "__half",                     \
        [TYPE_BF16] = "__nv_bfloat16", [TYPE_FP8] = "__nv_fp8_e4m3"                                \
    }

void nvrtc_write_types(FILE *out, const struct problem *problem);
