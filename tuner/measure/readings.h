/* What a device and its compiler say of a candidate, beside its time. A zeroed one has none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum reading_kind {
    READING_REGISTERS,    /* of a thread */
    READING_SHARED_BYTES, /* of a block, static and dynamic */
    READING_SPILL_BYTES,  /* of a thread's stores */
    READING_OCCUPANCY,    /* the share of an SM's threads that can be resident */
    READING_CLOCK_MHZ,
    READING_POWER_W,
    READING_THROTTLE_REASONS, /* NVML's bits, less the one for idle */
    READING_OTHER_PROCESSES,  /* that have a context on the GPU */
    READING_BUSY_PROCESSES,   /* those of them that have lately used it */
    READING_RATED_CLOCK_MHZ,
    READING_NVML,     /* 1 if NVML knows the GPU, and 0 if it is absent or does not */
    READING_CAPTURED, /* 1 if the calls were timed as a graph, and 0 if the capture failed */
    READING_TIMER_FLOOR_US,
    READING_TIMER_TICK_US,
    READING_COUNT,
};

struct readings {
    uint32_t known; /* a bit for each */
    double of[READING_COUNT];
};

static inline const char *reading_name(enum reading_kind reading)
{
    static const char *const names[READING_COUNT] = {
        "registers", "shared_bytes",     "spill_bytes",     "occupancy",      "clock_mhz",
        "power_w",   "throttle_reasons", "other_processes", "busy_processes", "rated_clock_mhz",
        "nvml",      "captured",         "timer_floor_us",  "timer_tick_us"};
    return names[reading];
}

static inline bool readings_have(const struct readings *readings, enum reading_kind reading)
{
    return readings->known >> reading & 1;
}

static inline void readings_set(struct readings *readings, enum reading_kind reading, double value)
{
    readings->known |= 1U << reading;
    readings->of[reading] = value;
}

static inline void readings_update(struct readings *readings, const struct readings *newer)
{
    for (enum reading_kind each = 0; each < READING_COUNT; each++)
        if (readings_have(newer, each))
            readings_set(readings, each, newer->of[each]);
}
