/* Shares the tiles of C out among OpenMP's threads, for the baseline gemms. No tile depends on
 * another.
 *
 * Needs the macros of tiles.h, of which it reads TILE.
 * Provides multiply_tiles_in_parallel. */
#pragma once

#include "tiles.h"

static inline void multiply_tiles_in_parallel(struct product whole, void add(struct product))
{
#pragma omp parallel for collapse(2) schedule(static)
    for (long i = 0; i < whole.m; i += TILE)
        for (long j = 0; j < whole.n; j += TILE)
            multiply_tile(whole, i, j, add);
}
