/* Cuts a length into shares, for threads or for cache blocks. */
#pragma once

struct span {
    long first, length;
};

/* Returns share `index` of `count`. Each is a multiple of `unit` long, and the last also has
 * what is left over. */
static inline struct span share_of(long length, long unit, long index, long count)
{
    if (count == 1) /* This spares a small problem the divisions. */
        return (struct span){0, length};
    long units = length / unit, first = units * index / count * unit;
    long end = index + 1 == count ? length : units * (index + 1) / count * unit;
    return (struct span){first, end - first};
}
