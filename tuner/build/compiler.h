/* The host's C compiler: what it is, what it targets, and the command that builds a unit. */
#ifndef HONE_COMPILER_H
#define HONE_COMPILER_H

#include "tuner/build/builder.h"
#include "tuner/catalog/kernel.h"

enum { VERSION_SIZE = 256 };

struct compiler {
    char program[PATH_MAX];
    char version[VERSION_SIZE];
    struct digest target; /* of the version, and of all that -march=native defines */
    int64_t simd_bytes, simd_registers;
    char prefix[PATH_MAX];          /* that it is installed in */
    char library_folders[PATH_MAX]; /* separated by colons */
};

/* Fails if the program cannot be run, or is not GCC: a worker has GCC's OpenMP runtime alone. */
bool compiler_probe(struct compiler *compiler, const char *program, struct error *error);

/* In these two, `flags` stand in for the kernel's, as its device may add to them. */

/* Names the files that the kernel's `link` stands for, with their sizes and dates, in VERSION_SIZE
 * bytes. Fails if the kernel is a library and one of them is not installed. */
bool compiler_libraries(const struct compiler *compiler, const struct kernel *kernel,
                        const char *const *flags, char *versions, struct error *error);

/* The caller frees the unit, also on failure. */
bool compiler_kernel_unit(const struct compiler *compiler, const struct candidate *candidate,
                          const struct problem *problem, const char *const *flags,
                          struct unit *unit, struct error *error);
bool compiler_op_unit(const struct compiler *compiler, const struct problem *problem,
                      struct unit *unit, struct error *error);

#endif
