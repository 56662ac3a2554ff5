/* Finds out which files a kernel's libraries are, by asking the linker and the loader: an empty
 * module is linked as the kernel is, and a worker loads it and says what came with it. */
#pragma once

#include "tuner/build/watch.h"
#include "tuner/toolchain/compiler.h"

enum { MAX_LOADED_LIBRARIES = 128 };

/* Shared libraries in one process. The loader knows them by name, and keeps the first of each. */
struct loaded_libraries {
    struct {
        uint64_t name_hash, stamp;
    } items[MAX_LOADED_LIBRARIES];
    size_t count;
};

struct device;

/* Fills in `description` and `loaded`, which must be zeroed, as struct dependencies has them. It
 * takes some tens of milliseconds. Libraries that cannot be linked or loaded are described by the
 * files that were found, and a trial then says what is wrong. Fails only for a fault of the
 * machine, or because `stop` was set. */
bool libraries_probe(char description[VERSION_SIZE], struct loaded_libraries *loaded,
                     const struct device *device, const struct kernel *kernel, struct watch *watch,
                     const atomic_bool *stop, struct error *error);

/* Adds `more`. False if a process that has `all` could not load them: it has another file under one
 * of their names. */
bool loaded_libraries_add(struct loaded_libraries *all, const struct loaded_libraries *more);
