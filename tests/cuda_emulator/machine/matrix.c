/* ldmatrix and mma.sync. The formulas are those of the PTX manual's sections "Matrix Fragments for
 * mma.m16n8k8", "Matrix Fragments for mma.m16n8k16 with floating point type" and "ldmatrix", where
 * a lane is in group lane / 4, at place lane % 4. */
#include <cuda.h>
#include <string.h>

#include "tests/cuda_emulator/machine/ptx.h"
#include "tests/cuda_emulator/machine/shared.h"

/* Where each fragment starts among mma's operands. */
enum { D_AT = 0, A_AT = 4, B_AT = 8, C_AT = 10 };

static uint64_t *values_of(void *const *lanes, unsigned lane)
{
    struct instruction *mine = lanes[lane];
    const struct instruction *first = lanes[0];
    if (!mine || !first || mine->opcode != first->opcode)
        emulator_fault(CUDA_ERROR_LAUNCH_FAILED, "a matrix instruction needs all 32 lanes");
    return mine->values;
}

/* Lanes 8 i to 8 i + 7 give the addresses of the rows of matrix i, which goes to register i. */
void ptx_ldmatrix(void *const *lanes, unsigned first_thread)
{
    values_of(lanes, 0);
    const struct instruction *first = lanes[0];
    unsigned matrices = first->count - 1;
    bool transposed = strstr(first->opcode, ".trans");
    for (unsigned i = 0; i < matrices; i++) {
        uint16_t matrix[8][8];
        for (unsigned row = 0; row < 8; row++) {
            unsigned lane = 8 * i + row;
            const void *address = shared_at((unsigned)values_of(lanes, lane)[matrices], 16);
            shared_access(address, 16, EMULATOR_READ, first_thread + lane);
            memcpy(matrix[row], address, 16);
        }
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            unsigned group = lane / 4, pair = lane % 4 * 2;
            uint32_t low = transposed ? matrix[pair][group] : matrix[group][pair];
            uint32_t high = transposed ? matrix[pair + 1][group] : matrix[group][pair + 1];
            values_of(lanes, lane)[i] = high << 16 | low;
        }
    }
}

static float as_float(uint64_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

struct factors {
    float a[16][16], b[16][8];
};

/* The tensor cores do not look at the low 13 bits. */
static void gather_tf32(const uint64_t *values, unsigned group, unsigned place, struct factors *to)
{
    for (unsigned i = 0; i < 4; i++)
        to->a[i == 0 || i == 2 ? group : group + 8][i < 2 ? place : place + 4] =
            as_float(values[A_AT + i] & ~0x1fffU);
    for (unsigned i = 0; i < 2; i++)
        to->b[i == 0 ? place : place + 4][group] = as_float(values[B_AT + i] & ~0x1fffU);
}

static void gather_narrow(const uint64_t *values, unsigned group, unsigned place,
                          float (*widen)(unsigned short), struct factors *to)
{
    for (unsigned i = 0; i < 8; i++) {
        unsigned row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
        unsigned column = place * 2 + (i & 1) + (i < 4 ? 0 : 8);
        to->a[row][column] = widen((unsigned short)(values[A_AT + i / 2] >> 16 * (i & 1)));
    }
    for (unsigned i = 0; i < 4; i++) {
        unsigned row = place * 2 + (i & 1) + (i < 2 ? 0 : 8);
        to->b[row][group] = widen((unsigned short)(values[B_AT + i / 2] >> 16 * (i & 1)));
    }
}

void ptx_mma(void *const *lanes, unsigned first_thread)
{
    (void)first_thread;
    values_of(lanes, 0);
    const char *opcode = ((const struct instruction *)lanes[0])->opcode;
    bool is_tf32 = strstr(opcode, ".tf32"), is_bf16 = strstr(opcode, ".bf16");
    struct factors factors = {0};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        if (is_tf32)
            gather_tf32(values_of(lanes, lane), lane / 4, lane % 4, &factors);
        else
            gather_narrow(values_of(lanes, lane), lane / 4, lane % 4,
                          is_bf16 ? emulator_from_bf16 : emulator_from_f16, &factors);
    }
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t *values = values_of(lanes, lane);
        for (unsigned i = 0; i < 4; i++) {
            unsigned row = i < 2 ? lane / 4 : lane / 4 + 8, column = lane % 4 * 2 + (i & 1);
            float sum = as_float(values[C_AT + i]);
            for (unsigned p = 0; p < 16; p++)
                sum += factors.a[row][p] * factors.b[p][column];
            memcpy(&values[D_AT + i], &sum, sizeof sum);
        }
    }
}
