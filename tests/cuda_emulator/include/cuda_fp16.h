/* Stands in for the toolkit's header of this name. */
#pragma once

#include "emulator_narrow.hpp"

using __half = emulator::narrow<emulator_from_f16, emulator_to_f16>;

inline __half __float2half(float value)
{
    return value;
}

inline float __half2float(__half value)
{
    return value;
}
