/* Turns preprocessed CUDA into C++, where macros cannot: `extern __shared__` arrays, asm
 * statements, and a table of the kernels. Lines keep their numbers. */
#pragma once

#include <stdio.h>

enum { MAX_ENTRIES = 32, MAX_NAME_BYTES = 160 };

/* A source asks for a kernel's symbol with this word, and then its name in parentheses. */
#define NAME_MARK "__emulator_name"

struct rewritten {
    char entries[MAX_ENTRIES][MAX_NAME_BYTES]; /* as the driver knows them */
    size_t entry_count;
    size_t named[MAX_ENTRIES], named_count; /* the entry for each NAME_MARK, in order */
    int registers, spill_bytes; /* invented, or from `#pragma emulator REGISTERS SPILL_BYTES` */
};

void rewrite(const char *source, int capability, FILE *out, struct rewritten *result);
