/* A device's worker, with what is known to be inside it. It is started afresh whenever it is needed
 * and not there, and may use only the memory that its workspaces call for. */
#pragma once

#include <sys/types.h>

#include "tuner/base/digest.h"
#include "tuner/device/device.h"
#include "tuner/device/libraries.h"
#include "tuner/runner/worker_process.h"

enum { REMEMBERED_KEYS = 256 };

/* The most recent of some hashes. */
struct recent_keys {
    uint64_t keys[REMEMBERED_KEYS];
    size_t added;
};

void recent_keys_add(struct recent_keys *recent, uint64_t key);
bool recent_keys_have(const struct recent_keys *recent, uint64_t key);

struct worker_state {
    const struct device *device;
    struct worker worker;
    bool used; /* the worker has run some candidate's code */
    struct digest
        suspect;       /* the candidate for whose second try it was started, until another runs */
    ino_t cache_inode; /* of the folder that the worker may read */
    int64_t cache_replacements;        /* the cache's count when the worker was started */
    struct loaded_libraries libraries; /* that candidates may have brought into the worker */
    _Atomic int64_t starts;
    struct readings readings;
    struct prepared {
        size_t room_bytes; /* the most that its buffers may have grown to */
        bool holds_timed_inputs;
        struct workload workload;
    } workspaces[WORKSPACE_COUNT];

    /* The rest outlasts a worker. */
    struct recent_keys fatal_inputs; /* on which the op's own code has crashed or hung */
    struct recent_keys
        whole_writers; /* candidates on shapes, whose checked call wrote every output */
    struct {
        uint64_t shape_key;
        double longest_s; /* that the op has taken to prepare this shape's timed inputs */
    } preparing[WORKSPACE_COUNT];
};

/* Starts the first worker. `worker_state` is all zeros, and worker_stop ends it. */
bool worker_state_open(struct worker_state *worker_state, const struct device *device,
                       struct error *error);

bool worker_state_ensure_worker(struct worker_state *worker_state, const atomic_bool *cancel,
                                struct error *error);

/* Ends a worker in which the kernel would get another library than its own: one of the same name
 * from another folder, or one that has since been replaced on the disk. */
bool worker_state_expect_libraries(struct worker_state *worker_state, const struct kernel *kernel,
                                   struct error *error);

/* Lets a workspace's buffers grow to `bytes`. */
void worker_state_make_room(struct worker_state *worker_state, size_t workspace, size_t bytes);

/* Gives large buffers back, and has a worker ready. */
void worker_state_rest(struct worker_state *worker_state);
