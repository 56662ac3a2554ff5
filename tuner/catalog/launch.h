/* How a kernel for a GPU is started: its manifest's `launches` and `constants`, and what they come
 * to for one config on one problem. */
#pragma once

#include "tuner/catalog/prototype.h"
#include "tuner/catalog/tensor_map.h"

enum { MAX_LAUNCHES = 8, MAX_LAUNCH_ARGS = 40, MAX_CONSTANTS = 8, MAX_TENSOR_MAPS = 8 };

/* Where a parameter's value comes from, if it is not the position of one of the op's arguments.
 * Those that come from tensor maps take the launch's maps in order. */
enum { FROM_WORK = MAX_ARGS, FROM_NUMBER, FROM_TENSOR_MAP };

/* One of the op's arguments, to be copied to a __constant__ variable. */
struct constant {
    char symbol[NAME_SIZE];
    size_t arg;
};

struct launch_rule {
    /* It names the function in C++, as it would after the source. A knob in it is a macro. */
    char entry[ENTRY_SIZE];
    /* Each is NULL if it is not given. */
    const struct expr *condition, *grid[3], *block[3], *cluster[3], *shared_bytes;
    struct tensor_map_rule maps[MAX_TENSOR_MAPS];
    size_t map_count;
    struct {
        size_t from;
        const struct expr *number;
    } args[MAX_LAUNCH_ARGS];
    size_t arg_count;
};

struct launch_rules {
    struct launch_rule items[MAX_LAUNCHES];
    size_t count; /* 0 if the source is for the host */
    struct constant constants[MAX_CONSTANTS];
    size_t constant_count;
    uint64_t slots;   /* a bit for each that the rules read */
    bool reads_knobs; /* the source uses the macro of a run-time knob */
};

struct launch {
    char entry[ENTRY_SIZE];
    int64_t grid[3], block[3], cluster[3], shared_bytes;
    struct tensor_map maps[MAX_TENSOR_MAPS];
    size_t map_count;
    struct {
        size_t from;
        int64_t number;
    } args[MAX_LAUNCH_ARGS];
    size_t arg_count;
};

static inline bool launch_has_clusters(const struct launch *launch)
{
    return launch->cluster[0] != 1 || launch->cluster[1] != 1 || launch->cluster[2] != 1;
}

/* The launches of one call. They hold no pointers, so they can be sent to a worker. */
struct launches {
    struct launch items[MAX_LAUNCHES];
    size_t count;
    size_t main; /* the one whose resources are recorded */
    struct constant constants[MAX_CONSTANTS];
    size_t constant_count;
    bool reads_knobs;
};

struct kernel;

/* Reads the rules from the manifest of a kernel that has its op and its knobs. Their expressions
 * live in the manifest's arena. */
bool launch_rules_load(struct kernel *kernel, const struct manifest *manifest, const cJSON *json,
                       const struct scope *scope);

void launch_rules_digest(const struct launch_rules *rules, struct digest *digest);

/* Works out the launches whose condition is true, and fails if there are none. */
bool launch_rules_apply(const struct launch_rules *rules, const struct value *slots,
                        struct launches *launches, struct error *error);

/* Whether a GPU takes its grid, block, cluster, tensor maps and dynamic shared memory, of which a
 * block can have `shared_bytes`. */
bool launch_is_within_limits(const struct launch *launch, int64_t compute_capability,
                             int64_t shared_bytes, struct error *why);

/* Whether the rules can be applied, and give only launches within the limits. True if there are no
 * rules. */
bool launch_rules_hold(const struct launch_rules *rules, const struct value *slots);
