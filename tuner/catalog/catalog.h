/* All the ops and kernels that are known. Built-in ones and users' are read in the same way. It
 * does not change once loaded, so any thread may read it. */
#ifndef HONE_CATALOG_H
#define HONE_CATALOG_H

#include "tuner/catalog/kernel.h"
#include "tuner/catalog/suite.h"

struct catalog {
    const struct op **ops;
    size_t op_count;
    const struct kernel **kernels; /* by folder, then by path */
    size_t kernel_count;
    const struct suite **suites;
    size_t suite_count;
    const char **faults; /* for each file that could not be loaded, its path and the reason */
    size_t fault_count;
    struct arena arena;
};

/* Reads the *.json files under the folders (a list that ends with NULL): op.json is an op, one in a
 * folder called `suites` is a suite, and any other is a kernel. A broken file, or one that takes a
 * name already in use, is noted in `faults` and the rest load. Fails only if a folder cannot be
 * read or memory runs out. */
struct catalog *catalog_load(const char *const *folders, struct error *error);
void catalog_free(struct catalog *catalog);

/* By name or alias, in any letter case. An error suggests the nearest name. `error` may be NULL. */
const struct op *catalog_op(const struct catalog *catalog, const char *name, struct error *error);
const struct kernel *catalog_kernel(const struct catalog *catalog, const char *name,
                                    const char *field, struct error *error);
const struct suite *catalog_suite(const struct catalog *catalog, const char *name,
                                  struct error *error);

#endif
