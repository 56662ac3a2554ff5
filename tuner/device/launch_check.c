#include "tuner/device/launch_check.h"

#include <inttypes.h>

enum {
    STATIC_SHARED_BYTES = 48 << 10,
    MAX_SPILL_BYTES = 1024, /* This is as much as all the registers of a thread hold. */
    WARP_THREADS = 32,
    REGISTER_STEP = 8, /* A thread's registers are allocated in multiples of this. */
};

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

static bool launch_fits(const struct gpu_limits *limits, const struct cubin_entry *entry,
                        const struct launch *launch, struct error *why)
{
    if (entry->shared_bytes > STATIC_SHARED_BYTES)
        return fail(why, ERROR_LIMIT, NULL,
                    "it has %" PRId64 " bytes of static shared memory, and the limit is %d: make "
                    "it extern, and give \"shared_bytes\"",
                    entry->shared_bytes, STATIC_SHARED_BYTES);
    if (!launch_is_within_limits(launch, limits->block_shared_bytes - entry->shared_bytes, why))
        return false;
    int64_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    return round_up(threads, WARP_THREADS) * round_up(entry->registers, REGISTER_STEP) <=
               limits->block_registers ||
           fail(why, ERROR_LIMIT, NULL,
                "%" PRId64 " threads with %" PRId64 " registers each need more than the %d of "
                "a block: use fewer threads, or __launch_bounds__",
                threads, entry->registers, limits->block_registers);
}

static void read_resources(const struct cubin_entry *entry, const struct launch *launch,
                           struct readings *readings)
{
    readings_set(readings, READING_REGISTERS, (double)entry->registers);
    readings_set(readings, READING_SHARED_BYTES,
                 (double)entry->shared_bytes + (double)launch->shared_bytes);
    readings_set(readings, READING_SPILL_BYTES, (double)entry->spill_bytes);
}

enum launch_check launches_check(const struct gpu_limits *limits, const struct cubin_report *report,
                                 struct launches *launches, struct readings *readings,
                                 struct error *why)
{
    int64_t most_registers = -1;
    for (size_t i = 0; i < launches->count; i++) {
        const struct launch *launch = &launches->items[i];
        const struct cubin_entry *entry = cubin_report_entry(report, launch->entry, why);
        if (!entry)
            return LAUNCH_IMPOSSIBLE;
        bool fits = launch_fits(limits, entry, launch, why);
        bool is_too_slow = entry->spill_bytes > MAX_SPILL_BYTES;
        if (!fits || is_too_slow || entry->registers > most_registers) {
            most_registers = entry->registers;
            launches->main = i;
            read_resources(entry, launch, readings);
        }
        if (!fits) {
            error_locate(why, "%s was not launched", launch->entry);
            return LAUNCH_IMPOSSIBLE;
        }
        if (is_too_slow) {
            error_set(why, ERROR_LIMIT, NULL,
                      "%s was not launched: each thread spills %" PRId64 " bytes of registers, and "
                      "over %d is too slow to be worth timing",
                      launch->entry, entry->spill_bytes, MAX_SPILL_BYTES);
            return LAUNCH_TOO_SLOW;
        }
    }
    return LAUNCH_OK;
}
