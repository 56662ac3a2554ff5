/* The functions of an exported C file that pack the op's constant arguments. The packed data has
 * one section for each layout that the parts need, so parts that pack alike share theirs. */
#pragma once

#include "tuner/export/sections.h"

/* Whether the file's function takes `packed` after the op's arguments. */
static inline bool bundle_takes_packed(const struct bundle *bundle)
{
    return bundle->format == &c_format && bundle->problem->op->constant_args;
}

static inline bool part_packs(const struct part *part)
{
    return part->candidate.kernel && part->candidate.kernel->packed_bytes;
}

/* Defines SYMBOL_packed_bytes and SYMBOL_pack, and for each part N that packs,
 * `long hone0_packed_at_N(const long *dim)`, which is the offset of its section. */
void write_packing(FILE *out, const struct bundle *bundle);

/* Writes the body of a function that packs into memory of its own, and calls `function` with that.
 */
void write_packing_call(FILE *out, const struct bundle *bundle, const char *function);

/* Writes the lines of the heading that say how to pack. */
void write_packing_advice(FILE *out, const struct bundle *bundle);
