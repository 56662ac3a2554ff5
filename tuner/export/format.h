/* The part of exporting that depends on the language and the device. Each format is defined in a
 * file of its own, and has a row in bundle.c. A kernel that no format matches is not exported. */
#pragma once

#include "tuner/export/bundle.h"
#include "tuner/toolchain/toolchain.h"

struct export_format {
    /* It is for the kernels that have both of these. */
    const struct toolchain *toolchain;
    enum device_kind device;

    const char *compiler, *extension; /* The heading's build command has these by default. */
    /* If this is set, the file is one winner's whole source, and has no parts to choose among. This
     * then writes all that follows the heading, and the functions after add_command are not used.
     */
    void (*write_whole)(FILE *out, const struct bundle *bundle);
    /* Adds the words that the command has before the names of its files, and after them. */
    void (*add_command)(struct argv *before, struct argv *after, struct bundle *bundle);

    /* Writes what comes before the first part. */
    void (*write_preamble)(FILE *out, const struct bundle *bundle);
    /* Writes pragmas before a part's source. `kernel` is NULL for the reference. May be NULL. */
    void (*write_part_pragmas)(FILE *out, const struct kernel *kernel);
    /* Writes what follows a part's source, and sees its names and macros. It has no directives. */
    void (*write_part_ending)(FILE *out, const struct bundle *bundle, const struct part *part);
    /* These are from isolate.h. The second is NULL if every source can be shared. */
    bool (*isolate)(FILE *out, const char *source, const char *prefix, const char *ending,
                    struct error *error);
    bool (*can_share)(const char *with_macros, const char *source);
    /* Writes the functions that the user calls. */
    void (*write_entry)(FILE *out, const struct bundle *bundle);
};

extern const struct export_format c_format, cuda_format, entry_format, nvcc_format;

/* In a whole source, this macro says which of the other sources is being compiled. */
#define OTHER_SOURCE_MACRO "HONE0_SOURCE"

/* A file for the CPU has the op's reference to fall back on, and is built and checked before it is
 * served. A file for a GPU is only written. */
static inline bool bundle_is_for_cpu(const struct bundle *bundle)
{
    return bundle->format->device == DEVICE_CPU;
}
