/* NVRTC, loaded at run time. Like the driver, it is declared here and held to its header by a test.
 * Only hone-cuda loads it. */
#pragma once

#include <limits.h>

#include "tuner/base/error.h"
#include "tuner/nvidia/symbols.h"

typedef struct _nvrtcProgram *nvrtc_program;

/* clang-format off */
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(unsigned, get_version, nvrtcVersion, (int *, int *))                                         \
    X(const char *, error_text, nvrtcGetErrorString, (unsigned))                                   \
    X(unsigned, target_count, nvrtcGetNumSupportedArchs, (int *))                                  \
    X(unsigned, targets, nvrtcGetSupportedArchs, (int *))                                          \
    X(unsigned, create, nvrtcCreateProgram,                                                        \
      (nvrtc_program *, const char *, const char *, int, const char *const *, const char *const *))\
    X(unsigned, add_name, nvrtcAddNameExpression, (nvrtc_program, const char *))                   \
    X(unsigned, lowered_name, nvrtcGetLoweredName, (nvrtc_program, const char *, const char **))   \
    X(unsigned, compile, nvrtcCompileProgram, (nvrtc_program, int, const char *const *))           \
    X(unsigned, log_size, nvrtcGetProgramLogSize, (nvrtc_program, size_t *))                       \
    X(unsigned, log, nvrtcGetProgramLog, (nvrtc_program, char *))                                  \
    X(unsigned, cubin_size, nvrtcGetCUBINSize, (nvrtc_program, size_t *))                          \
    X(unsigned, cubin, nvrtcGetCUBIN, (nvrtc_program, char *))                                     \
    X(unsigned, destroy, nvrtcDestroyProgram, (nvrtc_program *))
/* clang-format on */

struct nvrtc {
    NVRTC_FUNCTIONS(SYMBOL_MEMBER)
    int major, minor;
    char path[PATH_MAX]; /* The path is absolute. */
};

/* `name` is a path, or a name for the loader to look for. It stays loaded. */
bool nvrtc_open(struct nvrtc *nvrtc, const char *name, struct error *error);

/* `compute_capability` is 90 for sm_90. */
bool nvrtc_has_target(const struct nvrtc *nvrtc, int compute_capability);
