/* A 16-bit floating-point type. Arithmetic on it goes through float. */
#pragma once

namespace emulator
{
template <float (*Widen)(unsigned short), unsigned short (*Round)(float)> struct narrow {
    unsigned short bits;

    narrow() = default;

    __forceinline__ narrow(float value) : bits(Round(value))
    {
    }

    __forceinline__ operator float() const
    {
        return Widen(bits);
    }
};
} // namespace emulator
