/* Inline PTX, one instruction to an asm statement. It is run from its text, so a wrong opcode or
 * order of operands shows as it would on a GPU. */
#pragma once

#include "tests/cuda_emulator/machine/machine.h"

/* One thread's values for an instruction, in the order of its text. */
struct instruction {
    const char *opcode;
    unsigned count;
    uint64_t values[EMULATOR_MAX_OPERANDS];
};

/* Texts are remembered by their address, which holds only while their module is loaded. */
void ptx_forget(void);

/* In matrix.c. Each lane's argument is its instruction. */
warp_action ptx_ldmatrix, ptx_mma;
