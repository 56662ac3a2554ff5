/* Builds a CUDA source with the host's g++ into the image that the emulated driver loads. */
#pragma once

#include <stdio.h>

#include "tests/cuda_emulator/compiler/rewrite.h"

enum { MAX_PASSED_OPTIONS = 128 };

struct compilation {
    const char *source;
    int capability;
    int reports;                                    /* as ptxas -v does */
    const char *passed_options[MAX_PASSED_OPTIONS]; /* for the preprocessor, up to a NULL */
};

/* The caller frees the image. NULL if the source does not compile. Messages go to `log`. */
void *compile(const struct compilation *compilation, struct rewritten *kernels, FILE *log);
