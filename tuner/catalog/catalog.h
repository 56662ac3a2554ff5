/* The catalog holds all the ops, kernels and suites that are known, and owns their memory. Built-in
 * ones and users' are read in the same way. It does not change once loaded, so any thread may read
 * it. */
#pragma once

#include <stdatomic.h>

#include "tuner/catalog/kernel.h"
#include "tuner/catalog/suite.h"

enum entry_kind { ENTRY_OP, ENTRY_KERNEL, ENTRY_SUITE, ENTRY_KIND_COUNT };

/* "op", "kernel" and "suite". */
extern const char *const entry_kind_names[ENTRY_KIND_COUNT];

/* A file that could not be loaded. */
struct fault {
    enum entry_kind kind;
    enum origin origin;
    char name[NAME_SIZE]; /* of what it was to define; empty if that is not known */
    char op[NAME_SIZE];   /* of a kernel, likewise */
    struct error error;   /* the message starts with the file */
};

struct catalog {
    const struct op **ops;
    size_t op_count;
    const struct kernel **kernels; /* by folder, then by path */
    size_t kernel_count;
    const struct suite **suites;
    size_t suite_count;
    struct fault *faults;
    size_t fault_count;
    struct arena arena;
    atomic_size_t holders;
    uint64_t version; /* Whoever replaces one catalog with another numbers them here. */
};

/* The manifest of an op or a kernel, with its sources in "files". It can name no other file. */
struct upload {
    enum entry_kind kind;
    char name[NAME_SIZE];
    char *text;
};

/* Where a catalog is loaded from. Of two entries with one name, the first in this order is loaded.
 * Any field may be left out. */
struct catalog_sources {
    const char *built_in;       /* a folder, whose `examples` are passed over */
    const char *const *folders; /* ends with NULL */
    const char *secrets;        /* the real path of a folder whose own files no source may read */
    const struct readable *readable; /* what compilers may read, if they are confined */
    const struct upload *uploads;
    size_t upload_count;
    bool folders_may_be_gone; /* one that cannot be read is then a fault, and no failure */
    /* Gives each kernel its toolchain, or refuses it. Without this no kernel can be compiled. */
    bool (*choose_toolchain)(struct kernel *kernel, struct error *error);
};

/* Reads the *.json files under the folders: op.json is an op, one in a folder called `suites` is a
 * suite, and any other is a kernel. A broken file, or one that takes a name already in use, is
 * noted in `faults` and the rest load. Fails only if a folder cannot be read or memory runs out. */
struct catalog *catalog_gather(const struct catalog_sources *sources, struct error *error);

/* This is catalog_gather for folders alone. */
struct catalog *catalog_load(const char *const *folders, struct error *error);

/* A new catalog has one holder. catalog_hold adds one, and catalog_free takes one away and frees
 * the catalog with the last. catalog_free accepts NULL. */
const struct catalog *catalog_hold(const struct catalog *catalog);
void catalog_free(const struct catalog *held);

/* Returns the last fault of that name, or NULL if there is none. */
const struct fault *catalog_fault(const struct catalog *catalog, enum entry_kind kind,
                                  const char *name);

/* These find an entry by name or alias, in any letter case. An error says why it was not loaded, or
 * suggests the nearest name. `error` may be NULL. */
const struct op *catalog_op(const struct catalog *catalog, const char *name, struct error *error);
const struct kernel *catalog_kernel(const struct catalog *catalog, const char *name,
                                    const char *field, struct error *error);
const struct suite *catalog_suite(const struct catalog *catalog, const char *name,
                                  struct error *error);
