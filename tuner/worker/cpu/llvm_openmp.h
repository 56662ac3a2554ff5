/* LLVM's OpenMP runtime, which a module that Clang built brings into the worker. It has threads and
 * settings of its own, beside those of GCC's runtime. */
#pragma once

#include <stdbool.h>

/* Sets its count of threads, if the module has it. Returns false for any other module. */
bool llvm_openmp_prepare(void *module, int threads);
