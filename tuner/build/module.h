/* What a built shared object exports. glue.c writes the other side of these structs. `values` has
 * a pointer to the value of each of the op's arguments. */
#ifndef HONE_MODULE_H
#define HONE_MODULE_H

#include <stdint.h>

#define KERNEL_MODULE_SYMBOL "hone_kernel_module"
#define OP_MODULE_SYMBOL "hone_op_module"

enum { CHECK_MESSAGE_BYTES = 256 };

struct kernel_module {
    void (*configure)(const long *knobs);
    void (*call)(void **values, void *work);
};

/* It has either the first two functions or, for an op with a check of its own, the last two. */
struct op_module {
    void (*init)(void **values);
    void (*reference)(void **values);
    void (*prepare)(void **values, int round, uint64_t seed);
    int (*check)(void **values, int round, uint64_t seed, char *message);
    int exact_rounds;
};

#endif
