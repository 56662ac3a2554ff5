/* What the toolchain for nvcc shares with the export of CUDA. */
#pragma once

#include "tuner/toolchain/toolchain.h"

/* Adds a flag that is written for NVRTC or for GCC, as nvcc must have it. */
void nvcc_add_flag(struct argv *argv, const char *flag);

/* Adds the flags for the language and the architecture that `flags` leave open. */
void nvcc_add_defaults(struct argv *argv, const char *const *flags, int compute_capability);

bool nvcc_uses_cutlass(const struct kernel *kernel);

/* Writes the headers and the types that come before the knobs' macros. */
void nvcc_write_headers(FILE *out, const struct kernel *kernel, const struct problem *problem);

/* Defines `static cudaError_t hone0_entry(ARGS, void *work, cudaStream_t stream)`, which calls the
 * kernel's entry and returns its error, or that of its last launch. */
void nvcc_write_adapter(FILE *out, const struct kernel *kernel, const struct problem *problem);
