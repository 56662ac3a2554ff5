/* What a kernel's builds depend on beside its text: the headers that are left to the compiler, and
 * its libraries. They are worked out when first needed, and again when one of their files changes,
 * so that asking costs only a stat of each file. Any thread may ask. */
#pragma once

#include "tuner/build/inputs.h"
#include "tuner/device/device.h"

enum { MAX_LOADED_LIBRARIES = 128 };

/* Shared libraries in one process. The loader knows them by name, and keeps the first of each. */
struct loaded_libraries {
    struct {
        uint64_t name_hash, stamp;
    } items[MAX_LOADED_LIBRARIES];
    size_t count;
};

/* Adds `more`. False if a process that has `all` could not load them: it has another file under one
 * of their names. */
bool loaded_libraries_add(struct loaded_libraries *all, const struct loaded_libraries *more);

struct dependencies {
    struct digest headers; /* It is empty if there are none. */
    /* What the libraries say of their version, kernels and threading, then their names and a digest
     * of their contents. It is empty if the kernel links none. */
    char libraries[VERSION_SIZE];
    struct loaded_libraries loaded;
};

struct dependency_cache *dependency_cache_create(struct error *error);
void dependency_cache_free(struct dependency_cache *cache);

/* For when the daemon stops: from now on, a call that has to probe libraries fails at once. That
 * would otherwise wait for the linker, and for whatever the libraries do when they are loaded. */
void dependency_cache_halt(struct dependency_cache *cache);
bool dependency_cache_is_halted(const struct dependency_cache *cache);

/* A number that grows when any dependencies that have been asked for are found to have changed. */
uint64_t dependency_cache_revision(struct dependency_cache *cache);

/* Gives the dependencies of a kernel, or with NULL those of the op's own code. Fails only for a
 * fault of the machine. */
bool dependencies_find(struct dependencies *dependencies, const struct device *device,
                       const struct op *op, const struct kernel *kernel, struct error *error);

/* Whether those of the kernel and of its op are in the cache and current, so that to find them
 * starts no compiler and no worker. */
bool dependencies_are_known(const struct device *device, const struct kernel *kernel);

/* Fills in the libraries of zeroed dependencies, with no cache, in some tens of milliseconds.
 * Libraries that cannot be linked or loaded are described by the files that were found, and a trial
 * then says what is wrong. Fails only for a fault of the machine, or because `stop` was set. */
bool libraries_probe(struct dependencies *found, const struct device *device,
                     const struct kernel *kernel, struct watch *watch, const atomic_bool *stop,
                     struct error *error);
