#include "tests/cuda_emulator/machine/shared.h"

#include <cuda.h>
#include <string.h>

/* PTX addresses: the static variables from 0, and then the dynamic part. */
enum { DYNAMIC_AT = 64 << 10, WINDOW_BYTES = DYNAMIC_AT + MAX_SHARED_BYTES, OUTSIDE = -1 };

enum company { ALONE, WITH_ITS_WARP, WITH_OTHER_WARPS };

struct visit {
    uint64_t at;
    uint16_t thread;
    uint8_t company; /* who else came since the last barrier that parted them */
    bool in_flight;
};

struct cell {
    struct visit write, read;
};

static struct {
    _Alignas(1024) unsigned char dynamic_bytes[MAX_SHARED_BYTES];
    struct range fixed, dynamic;
    uint64_t now, block_began_at, block_ordered_at, warp_ordered_at[MAX_BLOCK_THREADS / WARP_SIZE];
    struct cell cells[WINDOW_BYTES];
} shared;

void shared_begin_block(const struct grid *grid)
{
    shared.fixed = grid->static_shared;
    shared.dynamic = (struct range){shared.dynamic_bytes, grid->dynamic_shared_bytes};
    shared.block_began_at = shared.block_ordered_at = ++shared.now;
}

void shared_order_block(void)
{
    shared.block_ordered_at = ++shared.now;
}

void shared_order_warp(unsigned warp)
{
    shared.warp_ordered_at[warp] = ++shared.now;
}

static long offset_of(const void *address, size_t bytes)
{
    if (range_holds(shared.dynamic, address, bytes))
        return DYNAMIC_AT + ((const unsigned char *)address - shared.dynamic.start);
    if (range_holds(shared.fixed, address, bytes))
        return (const unsigned char *)address - shared.fixed.start;
    return OUTSIDE;
}

/* ALONE if the visit is ordered before what this thread does now. */
static inline enum company company_of(const struct visit *visit, unsigned thread)
{
    if (visit->at < shared.block_ordered_at || (visit->thread == thread && visit->company == ALONE))
        return ALONE;
    if (visit->company == WITH_OTHER_WARPS || visit->thread / WARP_SIZE != thread / WARP_SIZE)
        return WITH_OTHER_WARPS;
    return visit->at < shared.warp_ordered_at[thread / WARP_SIZE] ? ALONE : WITH_ITS_WARP;
}

static inline void visit_cell(struct cell *cell, enum emulator_access access, unsigned thread)
{
    bool written = cell->write.at >= shared.block_began_at;
    const char *verb = access == EMULATOR_READ ? "read" : "write", *wrong = NULL;
    if (written && cell->write.in_flight)
        wrong = "that TMA or a cp.async is still writing";
    else if (!written && access != EMULATOR_WRITE)
        wrong = "that nothing has written: it is uninitialised, or a barrier is missing";
    else if (company_of(&cell->write, thread) != ALONE)
        wrong = "races with another thread's write: a barrier is missing";
    else if (access != EMULATOR_READ && company_of(&cell->read, thread) != ALONE)
        wrong = "races with another thread's read: a barrier is missing";
    if (wrong)
        emulator_fault(CUDA_ERROR_LAUNCH_FAILED, "a %s of shared memory %s", verb, wrong);
    if (access == EMULATOR_READ)
        cell->read = (struct visit){shared.now, (uint16_t)thread,
                                    (uint8_t)company_of(&cell->read, thread), false};
    else if (access == EMULATOR_WRITE)
        cell->write = (struct visit){shared.now, (uint16_t)thread, ALONE, false};
}

bool shared_access(const void *address, size_t bytes, enum emulator_access access, unsigned thread)
{
    long offset = offset_of(address, bytes);
    for (size_t i = 0; offset != OUTSIDE && i < bytes; i++)
        visit_cell(&shared.cells[(size_t)offset + i], access, thread);
    return offset != OUTSIDE;
}

void *shared_at(unsigned offset, size_t bytes)
{
    struct range part = offset < DYNAMIC_AT ? shared.fixed : shared.dynamic;
    size_t within = offset < DYNAMIC_AT ? offset : offset - DYNAMIC_AT;
    if (within + bytes > part.bytes)
        emulator_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: the shared address %#x", offset);
    if (offset % bytes != 0)
        emulator_fault(CUDA_ERROR_MISALIGNED_ADDRESS,
                       "misaligned: %zu bytes at the shared address %#x", bytes, offset);
    return part.start + within;
}

static void set_in_flight(const void *address, size_t bytes, bool in_flight)
{
    struct cell *cells = &shared.cells[offset_of(address, bytes)];
    for (size_t i = 0; i < bytes; i++)
        cells[i].write.in_flight = in_flight;
}

void shared_reserve(const void *address, size_t bytes, unsigned thread)
{
    shared_access(address, bytes, EMULATOR_WRITE, thread);
    set_in_flight(address, bytes, true);
}

void shared_deliver(void *address, const void *data, size_t bytes, unsigned thread)
{
    set_in_flight(address, bytes, false);
    shared_access(address, bytes, EMULATOR_WRITE, thread);
    memcpy(address, data, bytes);
}

void *emulator_dynamic_shared(void)
{
    return shared.dynamic_bytes;
}

unsigned emulator_shared_offset(const void *address)
{
    long offset = offset_of(address, 1);
    if (offset == OUTSIDE)
        emulator_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: %p is not in shared memory",
                       address);
    return (unsigned)offset;
}
