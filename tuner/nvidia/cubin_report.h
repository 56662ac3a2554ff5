/* What the compiler said of the entries of a cubin. A module in the build cache is this struct and
 * then the cubin, so a config can be judged without a GPU, and without compiling it again. */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "tuner/base/error.h"

/* This is part of a module's key. Change it whenever the struct changes. */
#define REPORT_FORMAT "hone cubin 2"

/* hone-cuda takes this among NVRTC's options, with the name of an entry after it. */
#define ENTRY_OPTION "--entry="

enum { MAX_ENTRIES = 8 };

struct cubin_entry {
    char name[128];    /* This is as a launch gives it. */
    char symbol[2048]; /* This is as the driver knows it. It is empty if there is no such function.
                        */
    char complaint[256]; /* This is what the compiler then said. */
    int64_t registers;
    int64_t shared_bytes; /* This counts only static shared memory. */
    int64_t spill_bytes;  /* This counts only the stores. */
};

struct cubin_report {
    alignas(64) char format[16];
    uint64_t count;
    struct cubin_entry entries[MAX_ENTRIES];
};

/* Fills in the resources of the entries that have their symbols, from what `ptxas -v` prints. The
 * log is cut into lines in place. */
void cubin_report_parse(struct cubin_report *report, char *log);

bool cubin_report_read(struct cubin_report *report, const char *module_path, struct error *error);

/* Finds an entry by its name. Fails with ERROR_UNKNOWN if the source has no such function. */
const struct cubin_entry *cubin_report_entry(const struct cubin_report *report, const char *name,
                                             struct error *error);
