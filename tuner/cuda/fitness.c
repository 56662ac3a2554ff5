#include "tuner/cuda/fitness.h"

#include <inttypes.h>

enum {
    STATIC_SHARED_BYTES = 48 << 10,
    HOPELESS_SPILL_BYTES = 1024, /* as much as all of a thread's registers hold */
    WARP_THREADS = 32,
    REGISTER_STEP = 8, /* a thread's registers are allotted in multiples of this */
};

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

static bool extent_fits(const char *noun, const int64_t *extent, const int *limits,
                        struct error *why)
{
    for (int axis = 0; axis < 3; axis++)
        if (extent[axis] < 1 || extent[axis] > limits[axis])
            return fail(why, ERROR_LIMIT, NULL,
                        "its %s is %" PRId64 " in %c, and this GPU takes 1 to %d", noun,
                        extent[axis], "xyz"[axis], limits[axis]);
    return true;
}

static bool shared_memory_fits(const struct gpu_limits *limits, const struct entry *entry,
                               const struct launch *launch, struct error *why)
{
    if (entry->shared_bytes > STATIC_SHARED_BYTES)
        return fail(why, ERROR_LIMIT, NULL,
                    "it has %" PRId64 " bytes of static shared memory, and the limit is %d: make "
                    "it extern, and give \"shared_bytes\"",
                    entry->shared_bytes, STATIC_SHARED_BYTES);
    if (launch->shared_bytes < 0 ||
        launch->shared_bytes > limits->block_shared_bytes - entry->shared_bytes)
        return fail(why, ERROR_LIMIT, NULL,
                    "it asks for %" PRId64 " bytes of shared memory beside %" PRId64
                    " static ones, and a block can have %d on this GPU",
                    launch->shared_bytes, entry->shared_bytes, limits->block_shared_bytes);
    return true;
}

static bool launch_fits(const struct gpu_limits *limits, const struct entry *entry,
                        const struct launch *launch, struct error *why)
{
    if (!extent_fits("grid", launch->grid, limits->grid, why) ||
        !extent_fits("block", launch->block, limits->block, why))
        return false;
    int64_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    if (threads > limits->block_threads)
        return fail(why, ERROR_LIMIT, NULL,
                    "its block has %" PRId64 " threads, and this GPU takes %d", threads,
                    limits->block_threads);
    if (round_up(threads, WARP_THREADS) * round_up(entry->registers, REGISTER_STEP) >
        limits->block_registers)
        return fail(why, ERROR_LIMIT, NULL,
                    "%" PRId64 " threads with %" PRId64 " registers each need more than the %d of "
                    "a block: use fewer threads, or __launch_bounds__",
                    threads, entry->registers, limits->block_registers);
    return shared_memory_fits(limits, entry, launch, why);
}

static void read_resources(const struct entry *entry, const struct launch *launch,
                           struct readings *readings)
{
    readings_set(readings, READING_REGISTERS, (double)entry->registers);
    readings_set(readings, READING_SHARED_BYTES,
                 (double)entry->shared_bytes + (double)launch->shared_bytes);
    readings_set(readings, READING_SPILL_BYTES, (double)entry->spill_bytes);
}

enum fitness fitness_judge(const struct gpu_limits *limits, const struct report *report,
                           struct launches *launches, struct readings *readings, struct error *why)
{
    int64_t most_registers = -1;
    for (size_t i = 0; i < launches->count; i++) {
        const struct launch *launch = &launches->items[i];
        const struct entry *entry = report_entry(report, launch->entry, why);
        if (!entry)
            return FITNESS_CANNOT_LAUNCH;
        bool fits = launch_fits(limits, entry, launch, why);
        bool hopeless = entry->spill_bytes > HOPELESS_SPILL_BYTES;
        if (!fits || hopeless || entry->registers > most_registers) {
            most_registers = entry->registers;
            launches->main = i;
            read_resources(entry, launch, readings);
        }
        if (!fits) {
            error_locate(why, "%s was not launched", launch->entry);
            return FITNESS_CANNOT_LAUNCH;
        }
        if (hopeless) {
            error_set(why, ERROR_LIMIT, NULL,
                      "%s was not launched: each thread spills %" PRId64 " bytes of registers, and "
                      "over %d is too slow to be worth timing",
                      launch->entry, entry->spill_bytes, HOPELESS_SPILL_BYTES);
            return FITNESS_HOPELESS;
        }
    }
    return FITNESS_FIT;
}
