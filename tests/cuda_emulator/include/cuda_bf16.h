/* Stands in for the toolkit's header of this name. */
#pragma once

#include "emulator_narrow.hpp"

using __nv_bfloat16 = emulator::narrow<emulator_from_bf16, emulator_to_bf16>;

inline __nv_bfloat16 __float2bfloat16(float value)
{
    return value;
}

inline float __bfloat162float(__nv_bfloat16 value)
{
    return value;
}
