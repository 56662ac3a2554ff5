/* What a compiled kernel and the emulated driver know of each other. It is read as C and as C++,
 * where there are no system headers. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum { EMULATOR_MAX_PARAMETERS = 64, EMULATOR_MAX_OPERANDS = 16 };

struct emulator_index {
    unsigned x, y, z;
};

/* Of the thread that is running. */
struct emulator_position {
    struct emulator_index thread, block, block_size, grid_size;
};

struct emulator_entry {
    const char *name; /* NULL ends a list */
    void (*call)(void **parameters);
    long max_threads; /* from __launch_bounds__, else 0 */
    unsigned parameter_count;
    unsigned parameter_bytes[EMULATOR_MAX_PARAMETERS];
};

/* Each module exports one, as `emulator_module`. */
struct emulator_module_info {
    int capability, registers;
    const struct emulator_entry *entries;
};

/* Of an asm statement. */
struct emulator_operand {
    unsigned long bits;
    void *output; /* NULL for an input */
    unsigned bytes;
};

enum emulator_access { EMULATOR_READ, EMULATOR_WRITE, EMULATOR_ATOMIC };

const struct emulator_position *emulator_position(void) __attribute__((const));
void *emulator_dynamic_shared(void);
unsigned emulator_shared_offset(const void *address);
void emulator_access(const void *address, unsigned long bytes, enum emulator_access access);
void emulator_barrier(int line);
void emulator_warp_barrier(unsigned mask);
unsigned long emulator_shuffle(unsigned mask, unsigned long bits, int source_lane);
unsigned emulator_ballot(unsigned mask, int vote);
void emulator_ptx(const char *text, struct emulator_operand *operands, unsigned count);

/* Ends the launch and the context with a CUresult. */
void emulator_fault(int code, const char *format, ...)
    __attribute__((noreturn, format(printf, 2, 3)));

float emulator_from_f16(unsigned short bits);
float emulator_from_bf16(unsigned short bits);
unsigned short emulator_to_f16(float value);
unsigned short emulator_to_bf16(float value);
float emulator_to_tf32(float value);

#ifdef __cplusplus
}
#endif
