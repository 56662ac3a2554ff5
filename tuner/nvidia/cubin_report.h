/* What the compiler said of each kernel in a cubin. A module in the build cache is this struct and
 * then the cubin, so a config can be judged without a GPU, and without compiling it again. */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "tuner/base/error.h"

/* This is part of a module's key. Change it whenever the struct changes. */
#define REPORT_FORMAT "hone cubin 1"

enum { MAX_ENTRIES = 32 };

struct cubin_entry {
    char symbol[232]; /* It is mangled, unless it is extern "C". */
    int64_t registers;
    int64_t shared_bytes; /* This counts only static shared memory. */
    int64_t spill_bytes;  /* This counts only the stores. */
};

struct cubin_report {
    alignas(64) char format[16];
    uint64_t count;
    struct cubin_entry entries[MAX_ENTRIES];
};

/* Fills in the report from what `ptxas -v` prints. The log is cut into lines in place. */
bool cubin_report_parse(struct cubin_report *report, char *log, struct error *error);

bool cubin_report_read(struct cubin_report *report, const char *module_path, struct error *error);

/* Finds an entry by its name in the source. The error suggests the nearest name. */
const struct cubin_entry *cubin_report_entry(const struct cubin_report *report, const char *name,
                                             struct error *error);
