/* What g++ calls from code built with -fsanitize=thread,alignment,bounds. These are linked into
 * each kernel and hidden there, so that a real sanitizer in the host program does not get the
 * calls. */
#include <cuda.h>

#include "tests/cuda_emulator/include/emulator_abi.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define ACCESS_HOOKS(bytes)                                                                        \
    void __tsan_read##bytes(void *address)                                                         \
    {                                                                                              \
        emulator_access(address, bytes, EMULATOR_READ);                                            \
    }                                                                                              \
    void __tsan_write##bytes(void *address)                                                        \
    {                                                                                              \
        emulator_access(address, bytes, EMULATOR_WRITE);                                           \
    }
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

void __tsan_read_range(void *address, unsigned long bytes)
{
    emulator_access(address, bytes, EMULATOR_READ);
}

void __tsan_write_range(void *address, unsigned long bytes)
{
    emulator_access(address, bytes, EMULATOR_WRITE);
}

void __tsan_init(void)
{
}

/* How each of the sanitizer's reports begins. */
struct place {
    const char *file;
    unsigned line;
};

void __ubsan_handle_type_mismatch_v1(const struct place *place, void *address)
{
    emulator_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned: an access at %p, at %s:%u", address,
                   place->file, place->line);
}

void __ubsan_handle_out_of_bounds(const struct place *place, void *index)
{
    emulator_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: the index %d, at %s:%u",
                   (int)(intptr_t)index, place->file, place->line);
}
