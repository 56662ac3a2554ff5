#include "tuner/catalog/facts.h"

const char *const device_kind_names[DEVICE_KIND_COUNT + 1] = {
    [DEVICE_CPU] = "cpu",
    [DEVICE_CUDA] = "cuda",
};

const char *const fact_names[FACT_COUNT + 1] = {
    [FACT_CORES] = "cores",
    [FACT_L1_BYTES] = "l1_bytes",
    [FACT_L2_BYTES] = "l2_bytes",
    [FACT_L3_BYTES] = "l3_bytes",
    [FACT_SIMD_BYTES] = "simd_bytes",
    [FACT_SIMD_REGISTERS] = "simd_registers",
    [FACT_SMS] = "sms",
    [FACT_SHARED_BYTES] = "shared_bytes",
    [FACT_COMPUTE_CAPABILITY] = "compute_capability",
};
