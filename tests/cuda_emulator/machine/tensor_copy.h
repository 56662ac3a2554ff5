/* TMA's copies of boxes, and the mbarriers that they complete on. A load's bytes arrive only when a
 * thread waits on its barrier, so one that is read too early is always seen. */
#pragma once

#include "tests/cuda_emulator/machine/ptx.h"

enum { MAP_AXES = 5, MAP_MAGIC = 0x4d415053 };

/* What the emulated driver puts in a CUtensorMap. Axes go from the innermost. */
struct emulated_map {
    unsigned char *data;
    uint64_t lengths[MAP_AXES], strides[MAP_AXES];
    uint32_t magic, axis_count, element_bytes, swizzle_bytes, box[MAP_AXES];
};

void tensor_copy_begin_block(void);

/* Grows whenever a barrier changes, so that the machine can tell a wait that will never end. */
uint64_t mbarrier_changes(void);

/* Each is the twin of an instruction. */
void mbarrier_init(struct instruction *init);
void mbarrier_arrive(struct instruction *arrive);
void mbarrier_wait(struct instruction *wait);
void tensor_copy_load(struct instruction *load);
void tensor_copy_store(struct instruction *store);
