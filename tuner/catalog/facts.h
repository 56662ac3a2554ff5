/* What a manifest can know of a device: its kind, and the facts that expressions see. */
#pragma once

#include <stdint.h>

enum device_kind { DEVICE_CPU, DEVICE_CUDA, DEVICE_KIND_COUNT };

enum fact {
    FACT_CORES,    /* that a kernel may use */
    FACT_L1_BYTES, /* of one data cache at each level */
    FACT_L2_BYTES,
    FACT_L3_BYTES,
    FACT_SIMD_BYTES, /* of the widest vector register */
    FACT_SIMD_REGISTERS,
    FACT_SMS,                /* this and the next two are a GPU's */
    FACT_SHARED_BYTES,       /* the most that a block can have */
    FACT_COMPUTE_CAPABILITY, /* 90 for sm_90 */
    FACT_COUNT,
};

struct facts {
    int64_t of[FACT_COUNT];
};

/* Both lists end with NULL. */
extern const char *const device_kind_names[DEVICE_KIND_COUNT + 1];
extern const char *const fact_names[FACT_COUNT + 1];
