/* What hone knows of the host's C compiler, which it asks once at the start: its version, the
 * instructions that it targets, and where it looks for headers and libraries. There is nothing to
 * free, and any thread may read it. */
#pragma once

#include "tuner/build/builder.h"
#include "tuner/catalog/kernel.h"

enum { VERSION_SIZE = 256, LIBRARY_FORMS = 2 /* shared and static */ };

struct compiler {
    char program[PATH_MAX];
    char version[VERSION_SIZE];
    /* A digest of the version, the macros that -march=native defines, and the search paths. */
    struct digest target;
    int64_t simd_bytes, simd_registers;
    char prefix[PATH_MAX]; /* The folder that it is installed in. */
    /* The folders that it searches, separated by colons. The system's headers are left out. */
    char library_folders[PATH_MAX], header_folders[PATH_MAX];
    bool has_cxx, has_fortran;
    char clang[PATH_MAX]; /* It is empty if Clang is not installed. */
};

/* Fails if the program cannot be run, or is not GCC: a worker has GCC's OpenMP runtime alone. */
bool compiler_probe(struct compiler *compiler, const char *program, struct error *error);

/* Clang is slow to start, so it is asked only when a kernel first needs it. */
const char *compiler_clang_version(const struct compiler *compiler);

/* Gives the shared and the static file of a library, from the first folder that has either. The
 * path of one that is not there is empty. Returns false if neither is. `more_flags` are what the
 * kernel's device adds to its flags, and may be NULL. */
bool compiler_find_library(const struct compiler *compiler, const struct kernel *kernel,
                           const char *const *more_flags, const char *name,
                           char paths[LIBRARY_FORMS][PATH_MAX]);
