/* The host's C compiler: what it is, what it targets, and the command that builds a unit. */
#pragma once

#include "tuner/build/builder.h"
#include "tuner/catalog/kernel.h"

enum { VERSION_SIZE = 256, LIBRARY_FORMS = 2 };

struct compiler {
    char program[PATH_MAX];
    char version[VERSION_SIZE];
    struct digest target; /* of the version, all that -march=native defines, and its search paths */
    int64_t simd_bytes, simd_registers;
    char prefix[PATH_MAX];          /* that it is installed in */
    char library_folders[PATH_MAX]; /* separated by colons */
    char header_folders[PATH_MAX];  /* likewise: those that it searches, but for the system's */
};

/* Fails if the program cannot be run, or is not GCC: a worker has GCC's OpenMP runtime alone. */
bool compiler_probe(struct compiler *compiler, const char *program, struct error *error);

/* In these, `more_flags` are what the kernel's device adds to its flags. They may be NULL. */

/* Gives the shared and the static file of a library, from the first folder that has either. The
 * path of one that is not there is empty. False if neither is. */
bool compiler_find_library(const struct compiler *compiler, const struct kernel *kernel,
                           const char *const *more_flags, const char *name,
                           char paths[LIBRARY_FORMS][PATH_MAX]);

/* The caller frees the unit, also on failure. The empty one only links the kernel's libraries. */
bool compiler_kernel_unit(const struct compiler *compiler, const struct candidate *candidate,
                          const struct problem *problem, const char *const *more_flags,
                          struct unit *unit, struct error *error);
bool compiler_empty_unit(const struct compiler *compiler, const struct kernel *kernel,
                         const char *const *more_flags, struct unit *unit, struct error *error);
bool compiler_op_unit(const struct compiler *compiler, const struct problem *problem,
                      struct unit *unit, struct error *error);
