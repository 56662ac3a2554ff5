/* How a kernel for a GPU is started: its manifest's `launches` and `constants`, and what they come
 * to for one config on one problem. */
#pragma once

#include "tuner/catalog/op.h"

enum { MAX_LAUNCHES = 8, MAX_LAUNCH_ARGS = 40, MAX_CONSTANTS = 8 };

/* Where a parameter's value comes from, if it is not the position of one of the op's arguments. */
enum { FROM_WORK = MAX_ARGS, FROM_NUMBER };

/* One of the op's arguments, to be copied to a __constant__ variable. */
struct constant {
    char symbol[NAME_SIZE];
    size_t arg;
};

struct launch_rule {
    char entry[NAME_SIZE];
    const struct expr *condition, *grid[3], *block[3], *shared_bytes; /* NULL if not given */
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
    char entry[NAME_SIZE];
    int64_t grid[3], block[3], shared_bytes;
    struct {
        size_t from;
        int64_t number;
    } args[MAX_LAUNCH_ARGS];
    size_t arg_count;
};

/* The launches of one call. They hold no pointers, so they can be sent to a worker. */
struct launches {
    struct launch items[MAX_LAUNCHES];
    size_t count;
    size_t main; /* the one whose resources are recorded */
    struct constant constants[MAX_CONSTANTS];
    size_t constant_count;
    bool reads_knobs;
};

/* Reads the rules from a kernel's manifest. Their expressions live in the manifest's arena. */
bool launch_rules_load(struct launch_rules *rules, const struct manifest *manifest,
                       const cJSON *json, const struct op *op, const struct scope *scope);

void launch_rules_digest(const struct launch_rules *rules, struct digest *digest);

/* Works out the launches whose condition is true, and fails if there are none. */
bool launch_rules_apply(const struct launch_rules *rules, const struct value *slots,
                        struct launches *launches, struct error *error);

/* Whether a GPU takes its grid, its block and its dynamic shared memory, of which a block can have
 * `shared_bytes`. The other limits are the same on every card that CUDA 12 supports. */
bool launch_is_within_limits(const struct launch *launch, int64_t shared_bytes, struct error *why);

/* Whether the rules can be applied, and give only launches within the limits. True if there are no
 * rules. */
bool launch_rules_hold(const struct launch_rules *rules, const struct value *slots);
