/* What a built shared object exports to the worker. A toolchain writes the text that defines these
 * structs. `values` has a pointer to the value of each of the op's arguments. */
#pragma once

#include <stdint.h>

#define KERNEL_MODULE_SYMBOL "hone_kernel_module"
#define OP_MODULE_SYMBOL "hone_op_module"
/* In a cubin: the __constant__ array that run-time knobs are read from. */
#define KNOBS_SYMBOL "hone_knobs"

enum { CHECK_MESSAGE_BYTES = 256, REFUSAL_BYTES = 512 };

/* A GPU kernel's host code gets these after the MAX_ARGS values: the stream, and a buffer in which
 * the kernel may say why it cannot run. */
enum { HOST_VALUE_STREAM, HOST_VALUE_REFUSAL, HOST_VALUE_COUNT };

struct kernel_module {
    void (*configure)(const long *knobs);
    void (*call)(void **values, void *work);
    /* Only the module of a kernel that packs has this. Later calls read what it wrote. */
    void (*pack)(void **values, void *packed);
};

/* It has either the first two functions or, for an op with a check of its own, the last two. */
struct op_module {
    void (*init)(void **values);
    void (*reference)(void **values);
    void (*prepare)(void **values, int round, uint64_t seed);
    int (*check)(void **values, int round, uint64_t seed, char *message);
    int exact_rounds;
};
