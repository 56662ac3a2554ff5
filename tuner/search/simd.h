/* Four floats at a time, which every x86-64 and AArch64 has. A compiler may not reorder a sum of
 * floats, so it would leave the model's inner loops scalar. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { LANES = 4 };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t lane_mask __attribute__((vector_size(sizeof(lanes))));

static inline lanes lanes_at(const float *from)
{
    lanes loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

static inline lanes lanes_at_most(lanes values, float most)
{
    lanes limit = {most, most, most, most};
    lane_mask below = values < limit;
    return (lanes)((below & (lane_mask)values) | (~below & (lane_mask)limit));
}

static inline float lanes_sum(lanes values)
{
    return (values[0] + values[2]) + (values[1] + values[3]);
}
