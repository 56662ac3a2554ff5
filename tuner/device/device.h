/* The daemon's side of a device: what it is, what its kernels are compiled for, and how its worker
 * is started. A device does not change once it has been found, so any thread may read it.
 *
 * To add a kind of device, write a struct device_type with a row in device.c, and the worker's
 * side, a struct backend. */
#pragma once

#include "tuner/build/cpu_lock.h"
#include "tuner/measure/readings.h"
#include "tuner/toolchain/toolchain.h"

enum { MAX_DEVICES = 32 };

/* The programs, the compiler and the caches that all devices share. It must outlive them. */
struct host {
    char worker_program[PATH_MAX];
    char cuda_program[PATH_MAX];
    struct compiler compiler; /* It compiles ops' checks for every device. */
    struct facts cpu_facts;   /* A reference's default config is for the CPU, on any device. */
    struct builder builder;
    struct cache *data; /* It holds the users' arrays, in a folder within the build cache. */
    struct dependency_cache *dependencies;
    struct cpu_lock *cpu_lock;
    size_t kernel_memory_bytes; /* What a worker may use beside the problems' buffers. */
    bool confined;
    struct error why_unconfined;
    struct confinement confinement;
};

/* What a time was measured with, beside the device. If it changes, the time is stale. */
struct provenance {
    char source[DIGEST_SIZE]; /* A digest of the kernel and its op, with their headers. */
    char compiler[VERSION_SIZE];
    char libraries[VERSION_SIZE];
    /* This includes the settings that bound the speed, such as a power limit. */
    char driver[VERSION_SIZE];
    int checks; /* The CHECKS_VERSION that the candidate passed. */
};

enum { IDENTITY_SIZE = 160 };

/* A compiler, a driver or the like that was found for a device. */
struct tool {
    const char *name; /* It is NULL in an unused slot. */
    /* Each may be empty. Several folders are separated by colons. */
    const char *version, *path;
};

struct device {
    const struct device_type *type;
    const struct host *host;
    char name[NAME_SIZE];
    char model[128];
    /* The model, its size and its caches. Devices with one identity share winners. */
    char identity[IDENTITY_SIZE];
    /* What version 0.1 called such a device, if that differs; else it is empty. Winners that come
     * under this name are this device's. */
    char former_identity[IDENTITY_SIZE];
    /* What version 0.1 called it if it counted too many cores here; else it is empty. */
    char miscounted_identity[IDENTITY_SIZE];
    struct facts facts;
    size_t memory_bytes;
    struct build_target target;
    const char *driver; /* Its version and settings, for a provenance. It is empty on the CPU. */
    const char *const *worker_argv;
    const char *const *worker_environment;
    /* The limit on each file that its worker writes, or 0 for the usual one. */
    size_t worker_file_bytes;
    size_t worker_own_bytes; /* The memory that the back end itself needs. */
    /* What its compiler and its worker must be able to read. Each may be NULL. */
    const char *folders[6];
    struct tool tools[6];
    const void *details; /* Only its type knows what this points to. */
};

struct devices {
    struct device items[MAX_DEVICES]; /* The CPU is the first. */
    size_t count;
    struct absence {
        char name[NAME_SIZE]; /* This names a kind, or one device. */
        struct error why;
    } absent[DEVICE_KIND_COUNT + MAX_DEVICES];
    size_t absent_count;
    struct arena arena;
};

enum launch_check { LAUNCH_OK, LAUNCH_IMPOSSIBLE, LAUNCH_TOO_SLOW };

struct device_type {
    enum device_kind kind;
    bool is_host; /* It works on the host's memory, with the host's threads. */
    /* Appends the devices of this kind, or says why there are none. */
    bool (*find)(const struct host *host, struct devices *devices, struct error *error);
    /* Makes the unit of the kernels that the back end itself runs on the device. The caller frees
     * it, also on failure. May be NULL. */
    bool (*support_unit)(const struct device *device, struct unit *unit, struct error *error);
    /* Works out the launches of a built candidate, or says why it is not to be run. May be NULL. */
    enum launch_check (*check_launches)(const struct device *device,
                                        const struct candidate *candidate,
                                        const struct problem *problem, const char *module,
                                        struct launches *launches, struct readings *readings,
                                        struct error *why);
};

extern const struct device_type cpu_device_type, cuda_device_type;

/* This is for a type's `find`. */
void devices_note_absence(struct devices *devices, const char *name, const struct error *why);

/* Fails only if there is no CPU to run on, as every device needs it. */
bool devices_find(struct devices *devices, const struct host *host, struct error *error);
void devices_free(struct devices *devices);

/* Confines the compilers and workers that start from now on. They can read the system, what the
 * devices need, and `readable`, but for the `secrets` there. Both lists end with NULL. Where Linux
 * cannot confine them, this succeeds and sets why_unconfined. The caller frees
 * host->confinement. */
bool host_confine(struct host *host, const struct devices *devices, const char *const *readable,
                  const char *const *secrets, struct error *error);

/* Makes a device absent. The later ones move up, so nothing may point to them yet. */
void devices_withdraw(struct devices *devices, size_t index, const struct error *why);

/* Finds a device by its name in any letter case, where "cuda" is "cuda:0". The error says why an
 * absent device is absent. */
const struct device *devices_named(const struct devices *devices, const char *name,
                                   struct error *error);

/* Replaces a former identity of one of the devices with its present one, and leaves any other. */
void devices_update_identity(const struct devices *devices, char identity[IDENTITY_SIZE]);

/* Returns the first GPU, or else the CPU. */
const struct device *devices_default(const struct devices *devices);

/* Returns the same, unless all the op's kernels are for the CPU: it then returns the CPU. */
const struct device *devices_default_for(const struct devices *devices, const struct op *op);

/* How problems are timed on it unless a request says otherwise. */
struct conditions device_conditions(const struct device *device);

/* The device's facts, with `cores` held to the conditions' max_threads. */
struct facts device_facts(const struct device *device, const struct conditions *conditions);

/* Gives the candidate that results are compared with. Its kernel is NULL if the op has a C
 * reference, a check or answers. */
bool device_reference(const struct device *device, const struct problem *problem,
                      struct candidate *reference, struct error *error);

/* Makes the unit of a candidate, or with NULL that of the op's check. The caller frees it, also on
 * failure. */
bool device_unit(const struct device *device, const struct candidate *candidate,
                 const struct problem *problem, struct unit *unit, struct error *error);

/* Fails, with the reason, if the kernel cannot run on the device. */
bool device_can_run(const struct device *device, const struct kernel *kernel, struct error *error);

/* Gives what a time of this kernel would be measured with now. Fails as device_can_run does. The
 * first call for a kernel with libraries has a worker load them. */
bool device_provenance(const struct device *device, const struct kernel *kernel,
                       struct provenance *provenance, struct error *error);

/* What has changed from `then` to `now`, for the user; NULL if nothing has. */
const char *provenance_change(const struct provenance *then, const struct provenance *now);
