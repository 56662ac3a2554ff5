/* Conversions to and from the formats that are narrower than float. */
#include <math.h>
#include <stdint.h>

#include "tests/cuda_emulator/include/emulator_abi.h"

union word {
    float value;
    uint32_t bits;
};

float emulator_from_f16(unsigned short bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 0   ? (float)fraction * 0x1p-24F
                 : exponent < 31 ? (float)(1024 + fraction) * 0x1p-25F * (float)(1 << exponent)
                 : fraction      ? NAN
                                 : INFINITY;
    return bits >> 15 ? -size : size;
}

float emulator_from_bf16(unsigned short bits)
{
    return (union word){.bits = (uint32_t)bits << 16}.value;
}

/* To the nearest, and ties to even. A carry out of the fraction rightly raises the exponent. */
unsigned short emulator_to_f16(float value)
{
    if (isnan(value))
        return 0x7fff;
    float size = fminf(fabsf(value), 0x1p16F);
    int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    long bits = (exponent + 14) * 1024L + lrintf(ldexpf(size, 10 - exponent));
    return (unsigned short)((signbit(value) ? 0x8000 : 0) | bits);
}

unsigned short emulator_to_bf16(float value)
{
    uint32_t bits = (union word){value}.bits;
    return isnan(value) ? 0x7fff : (unsigned short)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* To the nearest, and ties away from zero. */
float emulator_to_tf32(float value)
{
    uint32_t bits = (union word){value}.bits;
    return isfinite(value) ? (union word){.bits = (bits + 0x1000) & ~0x1fffU}.value : value;
}
